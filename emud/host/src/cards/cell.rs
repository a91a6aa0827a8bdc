//! The cell that radios join.

/// An ad-hoc cell or a mesh, and how a card speaks in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    /// Its name.
    pub ssid: String,
    /// The centre of its channel, or of the primary half of that.
    pub megahertz: u32,
    /// Its address. An 802.11s mesh has none.
    pub bssid: Option<[u8; 6]>,
    /// The transmit power in dBm.
    pub power: Option<f64>,
    /// In megahertz, if it uses 802.11n.
    pub width: Option<u32>,
    /// In bits a second.
    pub broadcast_rate: Option<u64>,
    /// How many are in it.
    pub radios: usize,
}

impl Cell {
    /// Whether it is an 802.11s mesh.
    pub fn is_mesh(&self) -> bool {
        self.bssid.is_none()
    }

    /// Whether a width of 40 MHz takes the channel above the primary one, and not that below. Every
    /// machine of a field test has to choose alike, so this does not ask the card.
    pub(super) fn bonds_upwards(&self) -> bool {
        match self.megahertz {
            ..3000 => self.megahertz <= 2442,
            // At 5 GHz the channels come in fixed pairs.
            3000..5745 => self.megahertz.abs_diff(5180).is_multiple_of(40),
            _ => (self.megahertz - 5745).is_multiple_of(40),
        }
    }
}
