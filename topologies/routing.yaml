# Twelve walkers route for each other with Babel. routing-study.yaml gives them other daemons too.
# Needs `apt-get install babeld`, and `emud kernel build` once.
version: 1
backend: virtual
duration: 180s
warmup: 60s     # OSPF takes longest to find its first routes
ipv6: true      # Babel speaks from link-local addresses

medium:
  range: 150m
  rate: 6Mbit
  delay: 1ms
  loss: 2%

nodes:
  router:
    count: 12
    mobility: {model: random_waypoint, area: [450, 200], speed: 2m/s}
    command: exec babeld -c {dir}/babeld.conf -I '' -S {dir}/babeld.state
    files:
      babeld.conf: |
        interface wlan0 type wireless hello-interval 1
        redistribute local ip {address}/32
        redistribute local deny
      # Each neighbour is a link of its own, since not all of them hear each other. BIRD has to
      # be told who they can be, and greets each by itself.
      bird.conf: |
        router id {address};
        protocol device { }
        protocol kernel { ipv4 { export all; }; }
        protocol ospf v2 {
          ipv4 { import all; };
          area 0 {
            stubnet {address}/32;
            interface "wlan0" {
              type ptmp; hello 1; poll 1; dead 4; retransmit 2;
              neighbors {
                10.0.0.1; 10.0.0.2; 10.0.0.3; 10.0.0.4; 10.0.0.5; 10.0.0.6;
                10.0.0.7; 10.0.0.8; 10.0.0.9; 10.0.0.10; 10.0.0.11; 10.0.0.12;
              };
            };
          };
        }

traffic:
  - {pairs: 6, rate: 5/s, size: 256B}
