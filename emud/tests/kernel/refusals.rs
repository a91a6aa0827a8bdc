//! Hosts and cards that will not do are refused before anything is changed.

use crate::guest::Guest;

/// The first node's card is sound, and must not be touched for all that.
#[track_caller]
fn refused(guest: &Guest, prefix: &str, settings: &str, cause: &str, remedy: &str) {
    guest.write("test.yaml", "duration: 1s\nnodes: {a: {radio: wlan0}, b: {radio: wlan1}}");
    // Moving or renaming a card would leave a line in the kernel's log.
    let host =
        || guest.sh("ip address; ip route; dmesg | grep -c -e renamed -e IBSS || true; ls . /run");
    let before = host();
    let ran = guest.shell(&format!("{prefix} $EMUD up test.yaml {settings}"));
    ran.exits(3).complains(cause).complains("help: ").complains(remedy);
    assert_eq!(host(), before);
}

#[test]
fn a_missing_or_mistaken_card_is_refused() {
    let guest = Guest::with_radios(2);
    let cases = [
        ("nodes.b.radio=phy99", "b: there is no Wi-Fi card `phy99`", "emud radio list"),
        ("nodes.b.radio=lo", "lo is not a Wi-Fi card", "interface: lo"),
        ("nodes.b.radio=wlan0", "is a's card already", "of its own"),
        ("nodes.c={radio: auto}", "c: no Wi-Fi card is left of the 2", "plug one in"),
        ("nodes.c={interface: eth7}", "there is no interface `eth7`", "wlan0, wlan1"),
        ("nodes.c={interface: lo}", "not an Ethernet interface", "veth"),
        ("nodes.c={interface: wlan1}", "is a Wi-Fi card", "radio: wlan1"),
    ];
    for (setting, cause, remedy) in cases {
        refused(&guest, "", &format!("--set '{setting}'"), cause, remedy);
    }
}

#[test]
fn a_card_without_ad_hoc_mode_is_refused_and_auto_passes_it_over() {
    let guest = Guest::with_radios(1);
    guest.sh("rig plug-client");
    refused(&guest, "", "", "has no ad-hoc mode", "AR9271");
    refused(&guest, "", "--set nodes.b.radio=auto", "has no ad-hoc mode", "AR9271");
}

#[test]
fn a_blocked_radio_is_refused() {
    let guest = Guest::with_radios(2);
    guest.sh("echo 1 >$(echo /sys/class/net/wlan1/phy80211/rfkill*)/soft");
    refused(&guest, "", "", "is blocked", "rfkill unblock");
    guest.emud("radio list").prints("blocked");
}

#[test]
fn a_forbidden_channel_or_power_is_refused() {
    let guest = Guest::with_radios(2);
    refused(
        &guest,
        "",
        "--set wifi.frequency=5180MHz",
        "to start a cell at 5180 MHz",
        "iw reg set",
    );
    refused(&guest, "", "--set wifi.frequency=2413MHz", "no channel at 2413 MHz", "2412, 2417");
    refused(&guest, "", "--set wifi.tx_power=30dBm", "may not send with 30 dBm", "at most 20dBm");
}

#[test]
fn missing_rights_are_refused() {
    let guest = Guest::with_radios(2);
    let user = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    refused(&guest, user, "", "needs root", "sudo");
    refused(&guest, &format!("{user} unshare -Ur"), "", "needs root", "sudo");
}

#[test]
fn a_missing_module_is_refused() {
    let guest = Guest::with_radios(2);
    crate::desk::wait_until("the module is idle", || {
        guest.sh("rmmod cls_bpf && echo gone || true") == "gone"
    });
    guest.sh("echo /bin/false >/proc/sys/kernel/modprobe");
    refused(&guest, "", "", "lacks cls_bpf", "sudo modprobe cls_bpf");
    guest.sh("rmmod mac80211_hwsim mac80211 cfg80211");
    refused(&guest, "", "", "lacks cfg80211", "sudo modprobe cfg80211");
    guest.sh("modprobe cls_bpf");
}

#[test]
fn the_card_with_the_default_route_is_taken_only_by_force() {
    let guest = Guest::with_radios(2);
    guest.sh("ip link set wlan1 up; ip address add 192.0.2.7/24 dev wlan1; ip route add default via 192.0.2.1");
    refused(&guest, "", "", "carries this host's default route", "--force");
    refused(&guest, "", "--force --set nodes.b.radio=auto", "default route", "name this one");
    guest.emud("up test.yaml --force").exits(0);
    assert!(guest.sh("ip route").starts_with("default via 192.0.2.1 dev wlan1"));
}
