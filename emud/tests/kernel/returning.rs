//! However a run ends, every card goes back as it was found.

use nix::sys::signal::Signal;

use crate::desk::{Running, wait_until};
use crate::guest::Guest;

/// The cards cross over, so that each has the other's name while it is away.
const SCENARIO: &str = "
    wifi: {tx_power: 3dBm}
    nodes:
      a: {radio: wlan1, command: echo set}
      b: {radio: wlan0, gateway: true}
      c: {radio: spy}
      d: {interface: eth1, command: 'true'}
      e: {interface: eth2}";

/// Cards in all sorts of states.
const ARRANGE: &str = "
    ip link set wlan0 address 02:11:22:33:44:55 mtu 1400 alias mine up
    ip address add 192.0.2.7/24 dev wlan0
    iw wlan1 set type ibss
    iw wlan2 interface add spy type monitor
    ip link set spy up
    for n in 1 2; do ip link add eth$n mtu 9000 type veth peer far$n; ip link set far$n up; done
    ip link set eth1 promisc on up
    ip address add 198.51.100.7/24 dev eth1
    ip address add 2001:db8::7/64 dev eth1 nodad
    ip route add 203.0.113.0/24 via 198.51.100.1 metric 9";

/// All about the host's cards but their indexes.
fn state(guest: &Guest) -> String {
    guest.sh(r"
        for link in $(ls /sys/class/net); do
            (cd /sys/class/net/$link; echo $link $(cat flags address mtu ifalias phy80211/name 2>&1))
            iw $link info 2>&1 | grep type || true
            ip -o address show $link scope global | cut -d: -f2-
            tc qdisc show dev $link ingress
        done
        ip route | sed 's/ linkdown//'; ls /run | grep emud || true")
}

fn comes_back(end: impl FnOnce(&Guest, Running)) {
    let guest = Guest::with_radios(3);
    guest.sh(ARRANGE);
    let before = state(&guest);
    let run = guest.start(SCENARIO);
    guest.wait_for("out/logs/a.log", "set");
    assert_eq!(guest.sh("ls /sys/class/net"), "far1\nfar2\nhwsim0\nlo");
    guest.emud("radio list").exits(0).prints("no Wi-Fi cards");
    end(&guest, run);
    assert_eq!(state(&guest), before);
}

#[test]
fn cards_come_back_after_a_normal_end() {
    let guest = Guest::with_radios(3);
    guest.sh(ARRANGE);
    let before = state(&guest);
    guest.up(&format!("{SCENARIO}\n    duration: 1s")).exits(0);
    assert_eq!(state(&guest), before);
    assert!(
        guest
            .sh(
                "ip link set wlan1 up; iw wlan1 ibss join x 2412 fixed-freq; sleep 9; iw wlan1 info"
            )
            .contains("20.00 dBm")
    );
}

#[test]
fn cards_come_back_after_ctrl_c() {
    comes_back(|_, run| drop(run.interrupt()));
}

#[test]
fn cards_come_back_when_the_hub_dies() {
    comes_back(|guest, run| {
        guest.signal("emud hub", Signal::SIGKILL);
        run.wait().exits(3);
    });
}

#[test]
fn after_kill_9_the_next_command_that_can_puts_the_cards_back() {
    comes_back(|guest, run| {
        run.signal(Signal::SIGKILL);
        run.wait();
        let unable = "setpriv --reuid 65534 --regid 65534 --clear-groups $EMUD check hello";
        guest.shell(unable).exits(0).complains("`sudo emud radio list` does so");
        guest.emud("check hello").exits(0).complains("put back wlan0").complains("put back eth2");
        assert_eq!(guest.emud("check hello").stderr(), "");
        guest.await_silence();
    });
}

#[test]
fn a_card_that_vanished_with_its_run_is_mentioned_once() {
    let guest = Guest::with_radios(1);
    let run = guest.start("nodes: {a: {radio: auto, command: echo set}}");
    guest.wait_for("out/logs/a.log", "set");
    run.signal(Signal::SIGKILL);
    run.wait();
    guest.await_silence();
    guest.sh("modprobe -r mac80211_hwsim");
    guest.emud("check hello").exits(0).complains("wlan0, which is no longer here");
    assert_eq!(guest.emud("check hello").stderr(), "");
}

#[test]
fn radios_that_cannot_hear_each_other_stop_the_run_and_come_back() {
    let guest = Guest::with_radios(2);
    guest.sh(&format!("echo 2 >/sys/kernel/debug/ieee80211/{}/hwsim/group", guest.phy_of("wlan1")));
    let before = state(&guest);
    guest
        .up("duration: 1s\nnodes: {n: {count: 2, radio: auto}}")
        .exits(3)
        .complains("does not hear");
    assert_eq!((state(&guest), guest.path("out").exists()), (before, false));
    guest.emud("up test.yaml --set mobility=physical").exits(0).prints("never heard another radio");
}

#[test]
fn wpa_supplicant_gives_up_just_that_card_and_gets_it_back() {
    let guest = Guest::with_radios(2);
    guest.write("wpa.conf", "ctrl_interface=/run/wpa_supplicant\nnetwork={\nssid=\"home\"\nmode=1\nfrequency=2462\nkey_mgmt=NONE\n}\n");
    guest.sh("wpa_supplicant -B -P wpa.pid -i wlan0 -c wpa.conf -N -i wlan1 -c wpa.conf");
    let is_home = |card: &str| guest.sh(&format!("iw {card} info")).contains("ssid home");
    wait_until("both are in their network", || is_home("wlan0") && is_home("wlan1"));
    let run = guest.start("nodes: {a: {radio: wlan1, command: iw wlan0 info}}");
    guest.wait_for("out/logs/a.log", "ssid emud");
    assert!(is_home("wlan0"));
    assert!(!run.interrupt().stdout().contains("cannot"));
    wait_until("the card is back in its network", || is_home("wlan1"));
    guest.sh("kill $(cat wpa.pid)");
    guest.await_silence();
}

#[test]
fn network_manager_is_asked_for_just_that_card() {
    let guest = Guest::with_radios(3);
    // These are the real one's replies, when it has a profile up on wlan1 and leaves wlan2 alone.
    let stand_in = "#!/bin/sh
        case $* in
        *'show wlan2') echo '10 (unmanaged)' ;;
        *'device show'*) echo '100 (connected)' ;;
        *--active) echo 7e57:no:wlan1 ;;
        *emud-*) ;;
        *) echo $* $(ls /sys/class/net | grep wlan1) >>asked ;;
        esac";
    guest.write("nmcli", stand_in);
    guest.write("test.yaml", "duration: 1s\nnodes: {n: {count: 2, radio: [wlan1, wlan2]}}");
    guest.sh(
        "ip address add 192.0.2.7/24 dev wlan1; chmod +x nmcli; PATH=$PWD:$PATH $EMUD up test.yaml",
    );
    let asked = [
        "device set wlan1 managed no wlan1",
        "device set wlan1 managed yes wlan1",
        "--wait 0 connection up uuid 7e57 ifname wlan1 wlan1",
    ];
    assert_eq!(guest.read("asked").lines().collect::<Vec<_>>(), asked);
    // Finding the address there, it would leave the card to whoever had set it.
    assert_eq!(guest.sh("ip -4 address show wlan1"), "");
}

#[test]
fn runs_that_start_together_get_a_card_each() {
    let guest = Guest::with_radios(3);
    let before = state(&guest);
    guest.write("test.yaml", "duration: 2s\nnodes: {a: {radio: auto}}");
    let statuses = guest
        .sh("for run in 1 2 3 4; do ($EMUD up test.yaml >&2 && echo 0 || echo $?) & done | sort");
    assert_eq!((&*statuses, state(&guest)), ("0\n0\n0\n3", before));
}

#[test]
fn under_sudo_the_results_belong_to_the_caller() {
    let guest = Guest::with_radios(1);
    guest.write("test.yaml", "duration: 1s\nnodes: {a: {radio: auto, command: echo}}");
    let owners = guest.sh("export SUDO_UID=1234 SUDO_GID=99; mkdir work; cd work
        ($EMUD up ../test.yaml; $EMUD report results/test; $EMUD report results/test --out x/y; $EMUD new hello) >&2
        find . -mindepth 1 -printf '%U:%G\\n' | sort -u; stat -c %u .");
    assert_eq!(owners, "1234:99\n0");
}

#[test]
fn a_program_that_removes_its_cards_interface_is_told_on() {
    let guest = Guest::with_radios(1);
    let phy = guest.phy_of("wlan0");
    let ran = guest.up("duration: 2s\nnodes: {a: {radio: auto, command: iw dev wlan0 del}}");
    ran.exits(0).prints("wlan0 was removed from its card");
    guest.emud("radio list").prints(&phy).complains("interface add");
}
