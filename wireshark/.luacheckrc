-- Wireshark has Lua 5.2, 5.3 or 5.4, so only what every version has may be used.
std = "min"
max_line_length = 100
read_globals = {
    "Address", "DissectorTable", "Proto", "ProtoExpert", "ProtoField", "UInt64", "base", "expert",
}
