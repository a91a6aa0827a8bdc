// Saturated UDP over 802.11 in ns-3, for comparison with `access: shared`. It prints the payload
// that arrives, in kbit/s. world/medium/benches/ns3.rs gives it its settings.

#include <ns3/core-module.h>
#include <ns3/internet-module.h>
#include <ns3/mobility-module.h>
#include <ns3/network-module.h>
#include <ns3/traffic-control-module.h>
#include <ns3/wifi-module.h>

#include <iostream>
#include <string>

using namespace ns3;

namespace {

// The nodes stand in a row, and only neighbours hear each other.
constexpr double SPACING = 100;
constexpr double RANGE = 125;
constexpr uint16_t PORT = 9;

struct Settings {
    uint32_t hops = 1;
    bool hidden = false;
    std::string data = "DsssRate2Mbps";
    std::string basic = "DsssRate2Mbps";
    bool rts = false;
    uint32_t payload = 1000;
    uint32_t queue = 50;
    double warmup = 2;
    double seconds = 20;
};

NetDeviceContainer InstallCards(const NodeContainer& nodes, const Settings& settings) {
    // A frame leaves the queue by being sent or given up, never by growing old.
    Config::SetDefault("ns3::WifiMacQueue::MaxDelay", TimeValue(Hours(1)));
    Config::SetDefault("ns3::WifiMacQueue::MaxSize",
                       QueueSizeValue(QueueSize(QueueSizeUnit::PACKETS, settings.queue)));
    YansWifiChannelHelper channel;
    channel.SetPropagationDelay("ns3::ConstantSpeedPropagationDelayModel");
    channel.AddPropagationLoss("ns3::RangePropagationLossModel", "MaxRange", DoubleValue(RANGE));
    YansWifiPhyHelper phy;
    phy.SetChannel(channel.Create());
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac");
    WifiHelper wifi;
    const bool ofdm = WifiMode(settings.data).GetModulationClass() == WIFI_MOD_CLASS_OFDM;
    wifi.SetStandard(ofdm ? WIFI_STANDARD_80211a : WIFI_STANDARD_80211b);
    wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager",
                                 "DataMode", StringValue(settings.data),
                                 "ControlMode", StringValue(settings.basic),
                                 "RtsCtsThreshold", UintegerValue(settings.rts ? 0 : 65535));
    NetDeviceContainer cards = wifi.Install(phy, mac, nodes);
    for (uint32_t index = 0; index < cards.GetN(); ++index) {
        const Ptr<WifiNetDevice> card = DynamicCast<WifiNetDevice>(cards.Get(index));
        card->GetRemoteStationManager()->AddBasicMode(WifiMode(settings.basic));
    }
    return cards;
}

// Gives every node a route to the sink and its neighbours' addresses. Returns the sink's address.
Ipv4Address InstallRoutes(const NodeContainer& nodes, const NetDeviceContainer& cards,
                          uint32_t sink) {
    InternetStackHelper stack;
    stack.SetIpv6StackInstall(false);
    stack.Install(nodes);
    const Ipv4InterfaceContainer addresses =
        Ipv4AddressHelper("10.0.0.0", "255.255.0.0").Assign(cards);
    // Otherwise a second queue stands in front of the card's.
    TrafficControlHelper().Uninstall(cards);
    NeighborCacheHelper().PopulateNeighborCache(addresses);
    for (uint32_t index = 0; index < sink; ++index) {
        Ipv4StaticRoutingHelper()
            .GetStaticRouting(nodes.Get(index)->GetObject<Ipv4>())
            ->AddHostRouteTo(addresses.GetAddress(sink), addresses.GetAddress(index + 1), 1);
    }
    return addresses.GetAddress(sink);
}

void Offer(Ptr<Socket> socket, uint32_t payload, Time interval) {
    socket->Send(Create<Packet>(payload));
    Simulator::Schedule(interval, &Offer, socket, payload, interval);
}

void Count(uint64_t* bytes, Time from, Ptr<Socket> socket) {
    while (const Ptr<Packet> packet = socket->Recv()) {
        *bytes += Simulator::Now() >= from ? packet->GetSize() : 0;
    }
}

double Throughput(const Settings& settings) {
    const uint32_t sink = settings.hidden ? 1 : settings.hops;
    NodeContainer nodes(settings.hidden ? 3 : settings.hops + 1);
    MobilityHelper row;
    row.SetPositionAllocator("ns3::GridPositionAllocator", "DeltaX", DoubleValue(SPACING),
                             "GridWidth", UintegerValue(nodes.GetN()));
    row.Install(nodes);
    const NetDeviceContainer cards = InstallCards(nodes, settings);
    const InetSocketAddress address(InstallRoutes(nodes, cards, sink), PORT);

    uint64_t bytes = 0;
    const TypeId udp = UdpSocketFactory::GetTypeId();
    const Ptr<Socket> listener = Socket::CreateSocket(nodes.Get(sink), udp);
    listener->Bind(address);
    listener->SetRecvCallback(MakeBoundCallback(&Count, &bytes, Seconds(settings.warmup)));
    // Payload at the bit rate is more than the channel can carry.
    const Time interval = Seconds(8.0 * settings.payload / WifiMode(settings.data).GetDataRate(20));
    for (uint32_t source = 0; source <= (settings.hidden ? 2 : 0); source += 2) {
        const Ptr<Socket> socket = Socket::CreateSocket(nodes.Get(source), udp);
        socket->Connect(address);
        Simulator::ScheduleWithContext(source, MilliSeconds(1), &Offer, socket, settings.payload,
                                       interval);
    }
    Simulator::Stop(Seconds(settings.warmup + settings.seconds));
    Simulator::Run();
    Simulator::Destroy();
    return 8e-3 * static_cast<double>(bytes) / settings.seconds;
}

} // namespace

int main(int argc, char* argv[]) {
    Settings settings;
    CommandLine line;
    line.AddValue("hops", "The length of the chain", settings.hops);
    line.AddValue("hidden", "Two senders with the sink between them, not a chain", settings.hidden);
    line.AddValue("data", "The mode of data frames", settings.data);
    line.AddValue("basic", "The mode of control frames", settings.basic);
    line.AddValue("rts", "RTS and CTS before every data frame", settings.rts);
    line.AddValue("payload", "Bytes in a datagram", settings.payload);
    line.AddValue("queue", "Frames in a node's queue", settings.queue);
    line.AddValue("warmup", "Seconds before the count begins", settings.warmup);
    line.AddValue("seconds", "Seconds that are counted", settings.seconds);
    line.Parse(argc, argv);
    std::cout << Throughput(settings) << '\n';
}
