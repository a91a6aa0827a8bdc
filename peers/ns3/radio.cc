// Senders, listeners and a jammer under log-distance propagation in ns-3, for comparison with
// `access: shared`. world/medium/benches/radio.rs gives it its settings. It prints a line for each
// sender and receiver, with the frames that arrived in each third of the time and their summed delay.

#include <ns3/core-module.h>
#include <ns3/mobility-module.h>
#include <ns3/network-module.h>
#include <ns3/propagation-module.h>
#include <ns3/spectrum-module.h>
#include <ns3/wifi-module.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

using namespace ns3;

namespace {

constexpr uint16_t ETHER_TYPE = 0x88b5;
constexpr uint32_t PACKET = 1028;
constexpr double POWER = 16;
constexpr double WARM_UP = 1;
constexpr double FLOOD_JITTER = 0.02;

struct Settings {
    std::string standard = "a";
    // A mode, or `auto`. Control frames have the standard's own choice.
    std::string data;
    std::string broadcast;
    uint32_t streams = 1;
    uint32_t width = 20;
    bool shortGuard = false;
    bool aggregates = true;
    // Pairs of x and y.
    std::string places;
    // Triples of sender, receiver or -1, and frames a second.
    std::string flows;
    // Its x, y and dBm.
    std::string jammer;
    // How fast the last node walks east.
    double speed = 0;
    bool fades = false;
    bool noiseLimited = false;
    bool floods = false;
    double seconds = 10;

    double Hertz() const { return standard == "b" ? 2412e6 : 5180e6; }
};

// The numbers have commas between them.
template <size_t N> std::vector<std::array<double, N>> Tuples(std::string text) {
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream numbers(text);
    std::vector<std::array<double, N>> tuples;
    std::array<double, N> next{};
    for (size_t count = 0; numbers >> next[count % N]; ++count) {
        if (count % N == N - 1) {
            tuples.push_back(next);
        }
    }
    return tuples;
}

Ptr<PropagationLossModel> Propagation(const Settings& settings) {
    const auto distance = CreateObject<LogDistancePropagationLossModel>();
    distance->SetReference(1, 20 * std::log10(4 * M_PI * settings.Hertz() / 299792458));
    if (settings.fades) {
        distance->SetNext(CreateObjectWithAttributes<NakagamiPropagationLossModel>(
            "m0", DoubleValue(1), "m1", DoubleValue(1), "m2", DoubleValue(1)));
    }
    return distance;
}

void Configure(WifiPhyHelper& phy, const Settings& settings) {
    const std::string wide = "{38, 40, BAND_5GHZ, 0}";
    const std::string narrow = settings.standard == "b" ? "{1, 22, BAND_2_4GHZ, 0}" : "{36, 20, BAND_5GHZ, 0}";
    phy.Set("ChannelSettings", StringValue(settings.width == 40 ? wide : narrow));
    phy.Set("TxPowerStart", DoubleValue(POWER));
    phy.Set("TxPowerEnd", DoubleValue(POWER));
    for (const char* key : {"Antennas", "MaxSupportedTxSpatialStreams", "MaxSupportedRxSpatialStreams"}) {
        phy.Set(key, UintegerValue(settings.streams));
    }
    if (settings.noiseLimited) {
        phy.DisablePreambleDetectionModel();
    }
}

NetDeviceContainer InstallCards(const WifiPhyHelper& phy, const NodeContainer& nodes, const Settings& settings) {
    // A frame leaves the queue by being sent or given up, never by growing old.
    Config::SetDefault("ns3::WifiMacQueue::MaxDelay", TimeValue(Hours(1)));
    Config::SetDefault("ns3::WifiMacQueue::MaxSize", QueueSizeValue(QueueSize("200p")));
    if (!settings.broadcast.empty()) {
        Config::SetDefault("ns3::WifiRemoteStationManager::NonUnicastMode", StringValue(settings.broadcast));
    }
    const bool ht = settings.standard == "n";
    WifiHelper wifi;
    wifi.SetStandard(ht ? WIFI_STANDARD_80211n : settings.standard == "b" ? WIFI_STANDARD_80211b : WIFI_STANDARD_80211a);
    if (settings.data == "auto") {
        wifi.SetRemoteStationManager(ht ? "ns3::MinstrelHtWifiManager" : "ns3::MinstrelWifiManager");
    } else {
        wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager", "DataMode", StringValue(settings.data));
    }
    wifi.ConfigHtOptions("ShortGuardIntervalSupported", BooleanValue(settings.shortGuard));
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac", "BE_MaxAmpduSize", UintegerValue(settings.aggregates ? 65535 : 0));
    return wifi.Install(phy, mac, nodes);
}

// Noise that is even over the channel, and never stops.
void InstallJammer(Ptr<SpectrumChannel> channel, const std::array<double, 3>& jammer, const Settings& settings) {
    constexpr double WIDTH = 20e6;
    const double centre = settings.Hertz();
    const Bands band{{centre - WIDTH / 2, centre, centre + WIDTH / 2}};
    const auto density = Create<SpectrumValue>(Create<SpectrumModel>(band));
    *density = std::pow(10, (jammer[2] - 30) / 10) / WIDTH;
    const auto node = CreateObject<Node>();
    const auto place = CreateObject<ConstantPositionMobilityModel>();
    place->SetPosition(Vector(jammer[0], jammer[1], 0));
    node->AggregateObject(place);
    WaveformGeneratorHelper helper;
    helper.SetChannel(channel);
    helper.SetTxPowerSpectralDensity(density);
    helper.SetPhyAttribute("Period", TimeValue(Seconds(2 * (WARM_UP + settings.seconds))));
    helper.SetPhyAttribute("DutyCycle", DoubleValue(1));
    const auto device = DynamicCast<NonCommunicatingNetDevice>(helper.Install(node).Get(0));
    Simulator::Schedule(MicroSeconds(1), &WaveformGenerator::Start, DynamicCast<WaveformGenerator>(device->GetPhy()));
}

NetDeviceContainer Build(const Settings& settings) {
    const auto places = Tuples<2>(settings.places);
    const NodeContainer nodes(places.size());
    for (uint32_t index = 0; index < nodes.GetN(); ++index) {
        const auto movement = CreateObject<ConstantVelocityMobilityModel>();
        movement->SetPosition(Vector(places[index][0], places[index][1], 0));
        movement->SetVelocity(Vector(index + 1 == nodes.GetN() ? settings.speed : 0, 0, 0));
        nodes.Get(index)->AggregateObject(movement);
    }
    const auto delay = CreateObject<ConstantSpeedPropagationDelayModel>();
    if (settings.jammer.empty()) {
        const auto channel = CreateObject<YansWifiChannel>();
        channel->SetPropagationLossModel(Propagation(settings));
        channel->SetPropagationDelayModel(delay);
        YansWifiPhyHelper phy;
        phy.SetChannel(channel);
        Configure(phy, settings);
        return InstallCards(phy, nodes, settings);
    }
    const auto channel = CreateObject<MultiModelSpectrumChannel>();
    channel->AddPropagationLossModel(Propagation(settings));
    channel->SetPropagationDelayModel(delay);
    SpectrumWifiPhyHelper phy;
    phy.SetChannel(channel);
    Configure(phy, settings);
    InstallJammer(channel, Tuples<3>(settings.jammer).at(0), settings);
    return InstallCards(phy, nodes, settings);
}

// What a packet begins with.
struct Stamp {
    uint32_t origin;
    double sent;
};

struct Arrivals {
    std::array<uint64_t, 3> thirds{};
    double delay = 0;
};

class Experiment {
  public:
    explicit Experiment(const Settings& settings) : m_settings(settings), m_cards(Build(settings)) {}

    void Run() {
        for (uint32_t index = 0; index < m_cards.GetN(); ++index) {
            m_cards.Get(index)->SetReceiveCallback(MakeCallback(&Experiment::Receive, this));
        }
        for (const auto& [from, to, rate] : Tuples<3>(m_settings.flows)) {
            const Address address = to < 0 ? m_cards.Get(0)->GetBroadcast() : m_cards.Get(to)->GetAddress();
            Simulator::Schedule(MilliSeconds(1), &Experiment::Offer, this, from, address, Seconds(1 / rate));
        }
        Simulator::Stop(Seconds(WARM_UP + m_settings.seconds));
        Simulator::Run();
        for (const auto& [ends, arrivals] : m_arrivals) {
            const auto& thirds = arrivals.thirds;
            std::cout << ends.first << ' ' << ends.second << ' ' << thirds[0] << ' ' << thirds[1] << ' '
                      << thirds[2] << ' ' << arrivals.delay << '\n';
        }
    }

  private:
    void Send(uint32_t from, const Address& to, Stamp stamp) {
        const auto packet = Create<Packet>(reinterpret_cast<const uint8_t*>(&stamp), sizeof(stamp));
        packet->AddPaddingAtEnd(PACKET - sizeof(stamp));
        m_cards.Get(from)->Send(packet, to, ETHER_TYPE);
    }

    void Offer(uint32_t from, const Address& to, Time interval) {
        const Stamp stamp{from, Simulator::Now().GetSeconds()};
        if (m_settings.floods) {
            m_seen.emplace(from, stamp.sent);
        }
        Send(from, to, stamp);
        Simulator::Schedule(interval, &Experiment::Offer, this, from, to, interval);
    }

    bool Receive(Ptr<NetDevice> card, Ptr<const Packet> packet, uint16_t, const Address&) {
        const uint32_t node = card->GetNode()->GetId();
        Stamp stamp{};
        packet->CopyData(reinterpret_cast<uint8_t*>(&stamp), sizeof(stamp));
        if (m_settings.floods) {
            if (!m_seen.emplace(node, stamp.sent).second) {
                return true;
            }
            const Time wait = Seconds(m_jitter->GetValue(0, FLOOD_JITTER));
            Simulator::Schedule(wait, &Experiment::Send, this, node, card->GetBroadcast(), stamp);
        }
        const double now = Simulator::Now().GetSeconds();
        if (now >= WARM_UP) {
            Arrivals& arrivals = m_arrivals[{stamp.origin, node}];
            ++arrivals.thirds.at(static_cast<size_t>(3 * (now - WARM_UP) / m_settings.seconds));
            arrivals.delay += now - stamp.sent;
        }
        return true;
    }

    Settings m_settings;
    NetDeviceContainer m_cards;
    Ptr<UniformRandomVariable> m_jitter = CreateObject<UniformRandomVariable>();
    // The floods that each node has had.
    std::set<std::pair<uint32_t, double>> m_seen;
    std::map<std::pair<uint32_t, uint32_t>, Arrivals> m_arrivals;
};

} // namespace

int main(int argc, char* argv[]) {
    Settings settings;
    CommandLine line;
    line.AddValue("standard", "b, a or n", settings.standard);
    line.AddValue("data", "The mode of unicast frames, or auto", settings.data);
    line.AddValue("broadcast", "The mode of broadcast frames", settings.broadcast);
    line.AddValue("streams", "Spatial streams", settings.streams);
    line.AddValue("width", "In MHz", settings.width);
    line.AddValue("short-guard", "The short guard interval", settings.shortGuard);
    line.AddValue("aggregates", "A-MPDUs", settings.aggregates);
    line.AddValue("places", "x and y of each node", settings.places);
    line.AddValue("flows", "Sender, receiver or -1, and frames a second", settings.flows);
    line.AddValue("jammer", "x, y and dBm", settings.jammer);
    line.AddValue("speed", "Of the last node, eastwards", settings.speed);
    line.AddValue("fades", "Rayleigh fading", settings.fades);
    line.AddValue("noise-limited", "No threshold for preambles", settings.noiseLimited);
    line.AddValue("floods", "Every node passes each broadcast on once", settings.floods);
    line.AddValue("seconds", "Seconds that are counted", settings.seconds);
    line.Parse(argc, argv);
    Experiment(settings).Run();
    Simulator::Destroy();
}
