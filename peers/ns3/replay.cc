// Replays an ns-2 trace in ns-3, and prints `TIME NODE X Y` for each node at each half second.

#include <ns3/mobility-model.h>
#include <ns3/node-container.h>
#include <ns3/ns2-mobility-helper.h>
#include <ns3/simulator.h>

#include <cstdio>
#include <string>

using namespace ns3;

namespace {

void Print(NodeContainer nodes) {
    for (uint32_t node = 0; node < nodes.GetN(); ++node) {
        const Vector at = nodes.Get(node)->GetObject<MobilityModel>()->GetPosition();
        std::printf("%f %u %f %f\n", Simulator::Now().GetSeconds(), node, at.x, at.y);
    }
}

}  // namespace

int main(int count, char* arguments[]) {
    if (count != 4) {
        std::fputs("usage: replay TRACE NODES SECONDS\n", stderr);
        return 2;
    }
    NodeContainer nodes;
    nodes.Create(std::stoul(arguments[2]));
    Ns2MobilityHelper(arguments[1]).Install();
    for (int half = 0; half <= 2 * std::stoi(arguments[3]); ++half) {
        Simulator::Schedule(MilliSeconds(500 * half), &Print, nodes);
    }
    Simulator::Run();
    Simulator::Destroy();
}
