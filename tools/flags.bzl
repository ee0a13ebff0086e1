"""Command-line flags. They are defined here so that depending on Weft does not bring in Skylib."""

FlagInfo = provider("The value of a flag.", fields = ["value"])

def _flag_impl(ctx):
    return [FlagInfo(value = ctx.build_setting_value)]

bool_flag = rule(_flag_impl, build_setting = config.bool(flag = True))
string_list_flag = rule(_flag_impl, build_setting = config.string_list(flag = True))
