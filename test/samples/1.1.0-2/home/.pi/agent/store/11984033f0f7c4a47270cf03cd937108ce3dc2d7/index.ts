export default (pi) => pi.registerCommand("plain", { handler: async (_args, ctx) => ctx.ui.notify("<plain 1.0.0>") });
