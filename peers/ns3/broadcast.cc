// Nodes that move by an ns-2 trace and broadcast UDP over 802.11b in ns-3: the work of
// peers/scenarios/simulation.yaml. It prints its counts and the nodes' last positions as JSON.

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

constexpr double RANGE = 125;
constexpr double POWER = 16;
constexpr double LOSS_AT_ONE_METRE = 40.095;
constexpr uint32_t PAYLOAD = 100;
constexpr double INTERVAL = 1;
constexpr uint16_t PORT = 9;
constexpr char MODE[] = "DsssRate2Mbps";

struct Settings {
    std::string trace;
    uint32_t nodes = 0;
    double seconds = 20;
    // Log-distance propagation with Rayleigh fading, in place of the disk.
    bool signal = false;
};

struct Counts {
    uint64_t sent = 0;
    uint64_t received = 0;
};

NetDeviceContainer InstallCards(const NodeContainer& nodes, bool signal) {
    YansWifiChannelHelper channel;
    channel.SetPropagationDelay("ns3::ConstantSpeedPropagationDelayModel");
    YansWifiPhyHelper phy;
    if (signal) {
        channel.AddPropagationLoss("ns3::LogDistancePropagationLossModel",
                                   "ReferenceLoss", DoubleValue(LOSS_AT_ONE_METRE));
        channel.AddPropagationLoss("ns3::NakagamiPropagationLossModel",
                                   "m0", DoubleValue(1), "m1", DoubleValue(1), "m2", DoubleValue(1));
        phy.Set("TxPowerStart", DoubleValue(POWER));
        phy.Set("TxPowerEnd", DoubleValue(POWER));
    } else {
        channel.AddPropagationLoss("ns3::RangePropagationLossModel", "MaxRange", DoubleValue(RANGE));
    }
    phy.SetChannel(channel.Create());
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac");
    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211b);
    wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager",
                                 "DataMode", StringValue(MODE),
                                 "ControlMode", StringValue(MODE),
                                 "NonUnicastMode", StringValue(MODE));
    return wifi.Install(phy, mac, nodes);
}

void InstallAddresses(const NodeContainer& nodes, const NetDeviceContainer& cards) {
    InternetStackHelper stack;
    stack.SetIpv6StackInstall(false);
    stack.SetRoutingHelper(Ipv4StaticRoutingHelper());
    stack.Install(nodes);
    Ipv4AddressHelper("10.0.0.0", "255.255.0.0").Assign(cards);
    // Otherwise a second queue stands in front of the card's.
    TrafficControlHelper().Uninstall(cards);
}

void Broadcast(Counts* counts, Ptr<Socket> socket) {
    const InetSocketAddress everyone(Ipv4Address::GetBroadcast(), PORT);
    counts->sent += socket->SendTo(Create<Packet>(PAYLOAD), 0, everyone) >= 0 ? 1 : 0;
    Simulator::Schedule(Seconds(INTERVAL), &Broadcast, counts, socket);
}

void Count(Counts* counts, Ptr<Socket> socket) {
    while (socket->Recv()) {
        ++counts->received;
    }
}

void Print(const Counts& counts, const NodeContainer& nodes) {
    std::cout << std::fixed << "{\"sent\": " << counts.sent << ", \"received\": " << counts.received
              << ", \"positions\": [";
    for (uint32_t index = 0; index < nodes.GetN(); ++index) {
        const Vector position = nodes.Get(index)->GetObject<MobilityModel>()->GetPosition();
        std::cout << (index == 0 ? "[" : ", [") << position.x << ", " << position.y << ']';
    }
    std::cout << "]}\n";
}

void Simulate(const Settings& settings) {
    const NodeContainer nodes(settings.nodes);
    Ns2MobilityHelper(settings.trace).Install();
    InstallAddresses(nodes, InstallCards(nodes, settings.signal));

    Counts counts;
    const Ptr<UniformRandomVariable> phase = CreateObject<UniformRandomVariable>();
    for (uint32_t index = 0; index < nodes.GetN(); ++index) {
        const Ptr<Socket> socket =
            Socket::CreateSocket(nodes.Get(index), UdpSocketFactory::GetTypeId());
        socket->SetAllowBroadcast(true);
        socket->Bind(InetSocketAddress(Ipv4Address::GetAny(), PORT));
        socket->SetRecvCallback(MakeBoundCallback(&Count, &counts));
        Simulator::ScheduleWithContext(index, Seconds(phase->GetValue(0, INTERVAL)), &Broadcast,
                                       &counts, socket);
    }
    Simulator::Stop(Seconds(settings.seconds));
    Simulator::Run();
    Print(counts, nodes);
    Simulator::Destroy();
}

} // namespace

int main(int argc, char* argv[]) {
    Settings settings;
    CommandLine line;
    line.AddValue("trace", "The movement, in ns-2's format", settings.trace);
    line.AddValue("nodes", "How many nodes the trace has", settings.nodes);
    line.AddValue("seconds", "Simulated seconds", settings.seconds);
    line.AddValue("signal", "Whether signals fade and interfere", settings.signal);
    line.Parse(argc, argv);
    Simulate(settings);
}
