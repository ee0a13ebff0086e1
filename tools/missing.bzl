"""A stand-in for a dependency that is not installed."""

def _missing_impl(ctx):
    fail(ctx.attr.message)

missing = rule(
    _missing_impl,
    attrs = {"message": attr.string(mandatory = True)},
    doc = "Fails with `message`, but only in a build that needs this target.",
    executable = True,
)
