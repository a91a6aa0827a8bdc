//! What a column can hold, and what people call it.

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
    Time,
    Date,
    Stay,
    Node,
}

impl Role {
    /// In the order in which they get their pick of the columns.
    pub(in crate::trace) const ALL: [Self; 21] = {
        use Role::*;
        [
            Latitude, Longitude, X, Y, Point, LatLon, LonLat, Pair, A, B, Start, End, Duration,
            State, Delay, Jitter, Loss, Time, Date, Stay, Node,
        ]
    };

    /// Its names, in tiers from the surest down, without case or punctuation.
    fn tiers(self) -> &'static [&'static str] {
        match self {
            Self::Latitude => {
                &["latitude lat", "locationlat gpslat gpslatitude latdd latitud breite breitengrad"]
            }
            Self::Longitude => &[
                "longitude lon lng long",
                "locationlong locationlon gpslon gpslong gpslng gpslongitude londd longitud länge längengrad",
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
            Self::LatLon => &["lat_lon latlon latlng latlong"],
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
            Self::Delay => &["delay latency"],
            Self::Jitter => &["jitter"],
            Self::Loss => &["loss"],
            Self::Time => &[
                "time t timestamp datetime",
                "ts timestep timesteptime simtime epoch epochtime unixtime unixtimestamp basedatetime gpstime \
                 utc utctime timeutc timestamputc datetimeutc localtime recordedat createdat seconds secs sec elapsed zeit uhrzeit heure hora",
            ],
            Self::Date => &["date datum fecha", "day"],
            Self::Stay => &["stay"],
            Self::Node => &[
                "node nodeid nodename nodeno",
                "trajectoryid trackid vehicleid vehid taxiid cabid carid busid deviceid userid agentid personid driverid hostid \
                 unitid mmsi icao24 individuallocalidentifier uid vehicle taxi cab car bus device user agent person driver host \
 uav drone robot animal ship vessel fahrzeug knoten",
                "tripid trajid tagid trajectory track trip tag",
                "id",
                "name label callsign",
            ],
        }
    }

    pub(in crate::trace) fn name(self) -> &'static str {
        self.tiers()[0].split(' ').next().unwrap_or_default()
    }

    /// How doubtful it is that a column of this plain name has this role, if it may have it at all.
    pub(super) fn doubt(self, name: &str) -> Option<usize> {
        const NO_NODES: [&str; 10] = [
            "fid", "rowid", "objectid", "recordid", "pointid", "eventid", "grid", "valid", "ssid",
            "bssid",
        ];
        let listed =
            self.tiers().iter().position(|tier| tier.split(' ').any(|known| known == name));
        let is_some_id = self == Self::Node && name.ends_with("id") && !NO_NODES.contains(&name);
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
            _ => is_some_id,
        };
        listed.map(|tier| 2 * tier).or(is_like.then_some(7))
    }

    /// The role that a user means by a word.
    pub(in crate::trace) fn called(word: &str) -> Option<Self> {
        let plain = plain(word);
        let doubts = Self::ALL.into_iter().filter_map(|role| Some((role.doubt(&plain)?, role)));
        doubts.min_by_key(|(doubt, _)| *doubt).map(|(_, role)| role)
    }
}

/// A name without case or punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
