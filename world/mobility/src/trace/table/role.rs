//! What a column can hold, and what people call it.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::trace::label::Label;
use crate::trace::unit::Unit;

/// The doubt of a name that is only like one of a role's.
pub(super) const SOME_NAME: usize = 7;

/// For each listed name, its tier in each role.
static TIERS: LazyLock<FxHashMap<&str, [Option<usize>; Role::ALL.len()]>> = LazyLock::new(|| {
    let mut all = FxHashMap::<_, [_; Role::ALL.len()]>::default();
    for role in Role::ALL {
        for (tier, names) in role.tiers().iter().enumerate() {
            for name in names.split_whitespace() {
                all.entry(name).or_default()[role as usize] = Some(tier);
            }
        }
    }
    all
});

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::trace) enum Role {
    Latitude,
    Longitude,
    X,
    Y,
    /// Both coordinates, as in `POINT(x y)`.
    Point,
    LatLon,
    LonLat,
    /// Both, in an order that nothing tells.
    Pair,
    A,
    B,
    Start,
    End,
    Duration,
    State,
    Delay,
    Jitter,
    Loss,
    /// The share that arrived, of what went one way.
    Delivery,
    Signal,
    Time,
    Date,
    Stay,
    Node,
}

impl Role {
    /// In the order in which they get their pick of the columns.
    pub(in crate::trace) const ALL: [Self; 23] = {
        use Role::*;
        [
            Latitude, Longitude, X, Y, Point, LatLon, LonLat, Pair, A, B, Start, End, Duration,
            State, Delay, Jitter, Loss, Delivery, Signal, Time, Date, Stay, Node,
        ]
    };

    /// Its names, in tiers from the surest down, without case or punctuation.
    fn tiers(self) -> &'static [&'static str] {
        match self {
            Self::Latitude => &[
                "latitude lat",
                "locationlat gpslat gpslatitude gpscoord0 osdlatitude latitud breite breitengrad",
            ],
            Self::Longitude => &[
                "longitude lon lng long",
                "locationlong locationlon gpslon gpslong gpslng gpslongitude gpscoord1 osdlongitude longitud länge längengrad",
            ],
            Self::X => &[
                "x",
                "posx xpos positionx xposition xcoord xcoordinate coordx locationx vehiclex localx utmx pointx east easting",
            ],
            Self::Y => &[
                "y",
                "posy ypos positiony yposition ycoord ycoordinate coordy locationy vehicley localy utmy pointy north northing",
            ],
            Self::Point => &["point wkt geometry geom thegeom"],
            Self::LatLon => &["lat_lon latlon latlng latlong", "gps"],
            Self::LonLat => &["lon_lat lonlat lnglat"],
            Self::Pair => &["position location pos coordinates coords"],
            Self::A => &[
                "a node1 nodea nodei id1 ida user1 usera host1 hosta device1 devicea person1 n1 source sourceid sourcenode src fromnode sender",
                "from i u",
            ],
            Self::B => &[
                "b node2 nodeb nodej id2 idb user2 userb host2 hostb device2 deviceb person2 n2 target targetid targetnode dst dest destination tonode receiver peer",
                "to j v",
            ],
            Self::Start => &[
                "start begin starttime begintime timestart tstart startdate contactstart firstseen onset ton",
                "up uptime first since from t1",
            ],
            Self::End => &[
                "end stop endtime stoptime timeend tend enddate contactend lastseen terminus finish toff",
                "down downtime last until to t2",
            ],
            Self::Duration => &["duration contactduration", "length dur"],
            Self::State => &["state status event action"],
            Self::Delay => &["delay latency owlt"],
            Self::Jitter => &["jitter"],
            Self::Loss => &["loss packetloss lossrate"],
            Self::Delivery => &["delivery deliveryratio pdr"],
            Self::Signal => &["signal signaldbm rssi"],
            Self::Time => &[
                "time t timestamp datetime",
                "ts timestep timesteptime simtime epoch epochtime unixtime unixtimestamp basedatetime gpstime \
                 utc localtime offsettime recordedat createdat seconds secs sec elapsed zeit uhrzeit heure hora",
            ],
            Self::Date => &["date datum fecha", "day localdate gpsdate customdate"],
            Self::Stay => &["stay"],
            Self::Node => &[
                "node nodeid nodename nodeno",
                "trajectoryid trackid vehicleid vehid taxiid cabid carid busid deviceid userid agentid personid driverid hostid \
                 unitid mmsi icao24 individuallocalidentifier uid vehicle taxi cab car bus device user agent person driver host \
 uav drone robot animal ship vessel fahrzeug knoten",
                "tripid trackfid trajid tagid trajectory track trip tag",
                "id",
                "name label callsign",
            ],
        }
    }

    pub(in crate::trace) fn name(self) -> &'static str {
        self.tiers()[0].split(' ').next().unwrap_or_default()
    }

    fn tier(self, name: &str) -> Option<usize> {
        TIERS.get(name)?[self as usize]
    }

    /// Whether some role has this very name.
    pub(in crate::trace) fn is_listed(name: &str) -> bool {
        TIERS.contains_key(name)
    }

    /// Whether it is the name of something that has a unit.
    pub(in crate::trace) fn is_quantity(name: &str) -> bool {
        use Role::*;
        let quantities =
            [Latitude, Longitude, X, Y, Start, End, Duration, Delay, Jitter, Loss, Time];
        quantities.into_iter().any(|role| {
            role.tier(name).is_some_and(|tier| tier == 0 || role != Start && role != End)
        })
    }

    /// Whether it is a position, or a part of one.
    pub(in crate::trace) fn is_place(self) -> bool {
        (self as usize) < Self::A as usize
    }

    fn suits(self, unit: &Unit) -> bool {
        use Role::*;
        match unit {
            Unit::Unnamed => true,
            Unit::Time(_) => matches!(self, Start | End | Duration | Delay | Jitter | Time),
            Unit::Length(_) => matches!(self, X | Y | Point | Pair),
            Unit::Angle(_) | Unit::DegreesMinutes => self.is_place(),
            Unit::Share(_) => matches!(self, Loss | Delivery),
            Unit::Dates(_) | Unit::TimeOfDay => matches!(self, Start | End | Time | Date),
            Unit::Other(_) | Unit::Suffix(_) => false,
        }
    }

    /// How doubtful it is that a column has this role, if it may have it at all.
    pub(in crate::trace) fn doubt(self, label: &Label) -> Option<usize> {
        const NO_NODES: [&str; 7] =
            ["fid", "rowid", "objectid", "recordid", "pointid", "eventid", "dgpsid"];
        const NO_IDS: [&str; 5] = ["valid", "grid", "ssid", "geoid", "ellipsoid"];
        /// Places that a log gives beside the node's own.
        const ELSEWHERE: [&str; 14] = [
            "home",
            "target",
            "dest",
            "destination",
            "origin",
            "ref",
            "start",
            "end",
            "pickup",
            "dropoff",
            "min",
            "max",
            "delta",
            "setpoint",
        ];
        let name = &*label.name;
        let is_some_id = || {
            name.ends_with("id")
                && !NO_IDS.iter().any(|word| name.ends_with(word))
                && !NO_NODES.contains(&name)
        };
        let ends_with = |words: &[&str]| {
            label.words.last().is_some_and(|last| words.contains(&&**last))
                && !label.words.iter().any(|word| ELSEWHERE.contains(&&**word))
        };
        let has = |parts: &[&str]| {
            parts.iter().any(|part| name.starts_with(part) || name.ends_with(part))
        };
        let is_like = match self {
            Self::A => {
                name.len() > 4 && name.trim_end_matches("id").ends_with('1') && !has(&["time"])
            }
            Self::B => {
                name.len() > 4 && name.trim_end_matches("id").ends_with('2') && !has(&["time"])
            }
            Self::Start => has(&["start", "begin"]),
            Self::End => name.starts_with("end") || has(&["stop", "timeend", "stampend", "tsend"]),
            Self::Time => has(&["time", "timestamp"]) && !has(&["timezone", "lifetime"]),
            Self::Latitude => ends_with(&["lat", "latitude"]),
            Self::Longitude => ends_with(&["lon", "lng", "long", "longitude"]),
            Self::X => name.ends_with("positionx"),
            Self::Y => name.ends_with("positiony"),
            Self::Node => is_some_id(),
            _ => false,
        };
        // `millis` counts, and `minute` is a part of a time of day.
        let counts =
            || name.len() > 1 && name.ends_with('s') && name != "ns" && label.is_only_time_unit();
        let doubt = match self.tier(name) {
            Some(tier) => 2 * tier,
            // A drone's log has the receiver's position beside its estimates.
            None if is_like && self.is_place() && name.starts_with("gps") => 5,
            None if is_like => SOME_NAME,
            None if self == Self::Time && counts() => 9,
            None => return None,
        };
        Some(doubt + usize::from(!self.suits(&label.unit)))
    }

    /// The likeliest role of a column, or the one that a user means by a word.
    pub(in crate::trace) fn called(word: &str) -> Option<Self> {
        let label = Label::read(word);
        let doubts = Self::ALL.into_iter().filter_map(|role| Some((role.doubt(&label)?, role)));
        doubts.min_by_key(|(doubt, _)| *doubt).map(|(_, role)| role)
    }
}
