export default (pi) => pi.registerCommand("app", { handler: async (_args, ctx) => ctx.ui.notify("<app 1.0.0>") });
