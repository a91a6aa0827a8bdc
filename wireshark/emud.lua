-- Dissects emud's network layer, whose format is in node/core/src/wire.rs. For Wireshark 4.0 and
-- later. Copy it into the personal Lua plugins folder, or name it:
--
--     tshark -X lua_script:emud.lua -r capture.pcapng -Y 'emud.protocol == "cqp"'

local PORT = 3683
local MAX_DATAGRAM = 1472

--- By number. A message's kind is its place in the list, from 0.
---@type table<integer, {name: string, messages: string[]}>
local PROTOCOLS = {
    [1] = { name = "cqp", messages = {
        "solicit", "advert", "gossip", "call", "bid", "award", "winner_ack", "contractor_ack",
        "pull", "row", "wait", "end", "error", "request", "delivery",
    } },
    [2] = { name = "broker", messages = {
        "greeting", "call", "lacking", "report", "fetch", "busy", "digest", "history", "tuples",
        "schema", "commission", "outcome",
    } },
    [3] = { name = "sib", messages = {
        "join", "challenge", "response", "refusal", "offer", "exists", "heartbeat", "pulse", "down",
        "up", "quit", "leave", "merge", "summary", "digest", "mend", "send", "notify", "forward",
        "deliver", "differs", "store", "stored", "changed", "stirred", "declined",
    } },
    [4] = { name = "agents", messages = {
        "announce", "broker", "runner", "loader", "receipt", "propose", "outcome", "inquiry",
        "pending",
    } },
    [5] = { name = "solar", messages = { "pulse", "control", "events" } },
}
local TYPES = {
    [0] = "hello", "local", "flood", "routed", "route request", "route reply", "route error",
}
local CARGOES = { [0] = "whole", "fragment", "receipt" }

local names = {}
for number, protocol in pairs(PROTOCOLS) do names[number] = protocol.name end

local emud = Proto("emud", "emud network layer")
local fields = {
    version = ProtoField.uint8("emud.version", "Version"),
    sender = ProtoField.ipv4("emud.sender", "Sender"),
    type = ProtoField.uint32("emud.type", "Type", base.DEC, TYPES),
    origin = ProtoField.ipv4("emud.origin", "Origin"),
    destination = ProtoField.ipv4("emud.destination", "Destination"),
    sought = ProtoField.ipv4("emud.sought", "Node sought"),
    unreachable = ProtoField.ipv4("emud.unreachable", "Unreachable"),
    sequence = ProtoField.uint64("emud.sequence", "Sequence number"),
    hops = ProtoField.uint8("emud.hops", "Hops, with this one"),
    limit = ProtoField.uint8("emud.limit", "Hop limit"),
    cargo = ProtoField.uint32("emud.cargo", "Cargo", base.DEC, CARGOES),
    transfer = ProtoField.uint64("emud.transfer", "Transfer"),
    fragment = ProtoField.uint32("emud.fragment.index", "Fragment, from 0"),
    fragments = ProtoField.uint32("emud.fragment.count", "Fragments"),
    arrived = ProtoField.uint32("emud.receipt.index", "Fragment that has arrived"),
    next = ProtoField.uint32("emud.receipt.next", "First fragment still awaited"),
    protocol = ProtoField.uint8("emud.protocol", "Protocol", base.DEC, names),
    kind = ProtoField.uint8("emud.kind", "Kind"),
    message = ProtoField.string("emud.message", "Message"),
    length = ProtoField.uint32("emud.length", "Payload length"),
    payload = ProtoField.bytes("emud.payload", "Payload"),
    advertiser = ProtoField.uint8("emud.advert.protocol", "Advert of", base.DEC, names),
    advert_length = ProtoField.uint32("emud.advert.length", "Advert length"),
    advert = ProtoField.bytes("emud.advert", "Advert"),
}
local malformed = ProtoExpert.new(
    "emud.malformed", "Malformed datagram", expert.group.MALFORMED, expert.severity.ERROR)
emud.fields = fields
emud.experts = { malformed }

--- Walks through one datagram, and adds each value to the tree as it reads it.
---@class Reader
---@field tvb Tvb
---@field tree TreeItem
---@field at integer
---@field column string for the Protocol column
---@field title string what the Info column begins with
---@field details string[] the rest of that column
local Reader = {}
Reader.__index = Reader

--- Raised where the capture has kept less than was sent, which is no fault of the datagram.
local CUT = {}

---@param fault string
local function refuse(fault) error({ fault = fault }) end

---@return integer
function Reader:byte()
    if self.at >= self.tvb:reported_len() then refuse("it ends too soon") end
    if self.at >= self.tvb:len() then error(CUT) end
    self.at = self.at + 1
    return self.tvb(self.at - 1, 1):uint()
end

--- Postcard's integers have seven bits to a byte, the lowest first. A u8 is a plain byte.
---@param bits 8|32|64
---@return integer|UInt64 value a UInt64 for 64 bits, which Lua 5.2's numbers cannot hold
---@return TvbRange
function Reader:integer(bits)
    local start = self.at
    if bits == 8 then return self:byte(), self.tvb(start, 1) end
    local value = UInt64.new(0)
    for shift = 0, bits - 1, 7 do
        local byte = self:byte()
        if byte >= 2 ^ (bits - shift) then break end
        value = value + UInt64.new(byte % 128):lshift(shift)
        if byte < 128 then
            return bits == 64 and value or math.floor(value:tonumber()),
                self.tvb(start, self.at - start)
        end
    end
    refuse("a number has more than " .. bits .. " bits")
end

---@param field ProtoField
---@param bits 8|32|64
---@return integer|UInt64
function Reader:number(field, bits)
    local value, range = self:integer(bits)
    self.tree:add(field, range, value)
    return value
end

---@param field ProtoField
---@return string address as world/src/id.rs derives it from the node's number
function Reader:node(field)
    local id, range = self:integer(32)
    local address = string.format("10.0.%d.%d", math.floor(id / 250) % 256, id % 250 + 1)
    self.tree:add(field, range, Address.ip(address))
    return address
end

--- Reads a length and steps over so many bytes, whether or not the capture has kept them.
---@param length_field ProtoField
---@param field ProtoField
---@return integer length
function Reader:bytes(length_field, field)
    local length = self:number(length_field, 32)
    if length > self.tvb:reported_len() - self.at then refuse("it ends too soon") end
    local kept = math.min(length, self.tvb:len() - self.at)
    if kept > 0 then self.tree:add(field, self.tvb(self.at, kept)) end
    self.at = self.at + length
    return length
end

---@param format string
---@param ... string|integer
function Reader:say(format, ...) table.insert(self.details, format:format(...)) end

---@return integer number
function Reader:protocol()
    local number = self:number(fields.protocol, 8)
    self.column = (names[number] or "emud/" .. number):upper()
    return number
end

function Reader:message()
    local protocol = PROTOCOLS[self:protocol()]
    local kind = self:number(fields.kind, 8)
    self.title = protocol and protocol.messages[kind + 1] or "message " .. kind
    self.tree:add(fields.message, self.tvb(self.at - 1, 1), self.title):set_generated()
    self:say("len %d", self:bytes(fields.length, fields.payload))
end

function Reader:flood()
    local origin, sequence = self:node(fields.origin), self:number(fields.sequence, 64)
    local hops, limit = self:number(fields.hops, 8), self:number(fields.limit, 8)
    self:say("flood %s from %s, hop %d of %d", tostring(sequence), origin, hops, limit)
end

function Reader:journey()
    local origin, destination = self:node(fields.origin), self:node(fields.destination)
    self:say("%s → %s, hop %d", origin, destination, self:number(fields.hops, 8))
end

function Reader:cargo()
    local cargo = self:number(fields.cargo, 32)
    if CARGOES[cargo] == "whole" then
        self:message()
    elseif CARGOES[cargo] == "fragment" then
        self:number(fields.transfer, 64)
        local index, count = self:number(fields.fragment, 32), self:number(fields.fragments, 32)
        self:say("fragment %d of %d", index + 1, count)
        self:message()
    elseif CARGOES[cargo] == "receipt" then
        self:protocol()
        self.title = "fragment receipt"
        self:number(fields.transfer, 64)
        self:say("for fragment %d", self:number(fields.arrived, 32) + 1)
        self:number(fields.next, 32)
    else
        refuse("there is no cargo " .. cargo)
    end
end

---@type table<string, fun(reader: Reader)>
local BODIES = {
    ["hello"] = function(reader)
        for _ = 1, reader:integer(32) do
            local number = reader:number(fields.advertiser, 8)
            reader:say("advert of %s", names[number] or "protocol " .. number)
            reader:bytes(fields.advert_length, fields.advert)
        end
    end,
    ["local"] = Reader.message,
    ["flood"] = function(reader)
        reader:flood()
        reader:message()
    end,
    ["routed"] = function(reader)
        reader:journey()
        reader:cargo()
    end,
    ["route request"] = function(reader)
        reader:flood()
        reader:say("seeks %s", reader:node(fields.sought))
    end,
    ["route reply"] = function(reader)
        reader:journey()
        reader:number(fields.sequence, 64)
    end,
    ["route error"] = function(reader)
        for _ = 1, reader:integer(32) do reader:say("lost %s", reader:node(fields.unreachable)) end
    end,
}

function Reader:packet()
    local size = self.tvb:reported_len()
    if size > MAX_DATAGRAM then refuse("it is longer than " .. MAX_DATAGRAM .. " bytes") end
    if self:byte() ~= ("E"):byte() then refuse("it does not begin with E") end
    local version = self:number(fields.version, 8)
    if version ~= 1 then refuse("its version is " .. version .. ", not 1") end
    self:node(fields.sender)
    local number = self:number(fields.type, 32)
    self.title = TYPES[number] or refuse("there is no type " .. number)
    BODIES[self.title](self)
    if self.at < size then refuse("bytes are left over") end
end

---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
function emud.dissector(tvb, pinfo, root)
    -- Of a stranger's datagram, `capture: headers` keeps nothing.
    if tvb:len() == 0 then return 0 end
    local tree = root:add(emud, tvb())
    local reader = { tvb = tvb, tree = tree, at = 0, column = "EMUD", title = "", details = {} }
    local is_whole, stop = pcall(Reader.packet, setmetatable(reader, Reader))
    if reader.title ~= "" then table.insert(reader.details, 1, reader.title) end
    local info = table.concat(reader.details, ", ")
    if not is_whole and stop ~= CUT then
        if type(stop) ~= "table" then error(stop, 0) end
        info = "Malformed: " .. stop.fault
        tree:add_proto_expert_info(malformed, info)
    end
    tree:append_text(": " .. info)
    pinfo.cols.protocol:set(reader.column)
    pinfo.cols.info:set(info)
    return tvb:len()
end

DissectorTable.get("udp.port"):add(PORT, emud)
