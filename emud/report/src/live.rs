//! The files of the page that shows a run while it goes on.

/// Each file's name and text. `live.html` is the page, and it asks for the others by these names.
pub const ASSETS: &[(&str, &str)] = &[
    ("live.html", include_str!("../assets/live.html")),
    ("report.css", include_str!("../assets/report.css")),
    ("live.css", include_str!("../assets/live.css")),
    ("api.js", include_str!("../assets/api.js")),
    ("camera.js", include_str!("../assets/camera.js")),
    ("charts.js", include_str!("../assets/charts.js")),
    ("dom.js", include_str!("../assets/dom.js")),
    ("events.js", include_str!("../assets/events.js")),
    ("faults.js", include_str!("../assets/faults.js")),
    ("gestures.js", include_str!("../assets/gestures.js")),
    ("inspector.js", include_str!("../assets/inspector.js")),
    ("lanes.js", include_str!("../assets/lanes.js")),
    ("legend.js", include_str!("../assets/legend.js")),
    ("link-panel.js", include_str!("../assets/link-panel.js")),
    ("live.js", include_str!("../assets/live.js")),
    ("map.js", include_str!("../assets/map.js")),
    ("node-panel.js", include_str!("../assets/node-panel.js")),
    ("pen.js", include_str!("../assets/pen.js")),
    ("quantities.js", include_str!("../assets/quantities.js")),
    ("query.js", include_str!("../assets/query.js")),
    ("recording.js", include_str!("../assets/recording.js")),
    ("run.js", include_str!("../assets/run.js")),
    ("live-map.js", include_str!("../assets/live-map.js")),
    ("traffic.js", include_str!("../assets/traffic.js")),
];
