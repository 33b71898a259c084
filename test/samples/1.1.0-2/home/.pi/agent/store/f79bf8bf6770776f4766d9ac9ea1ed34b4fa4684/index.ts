export default (pi) => pi.registerCommand("own", { handler: async (_args, ctx) => ctx.ui.notify("<own 1.0.0>") });
