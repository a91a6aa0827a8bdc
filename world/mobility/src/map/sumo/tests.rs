//! A network small enough to check by eye.

use emud_world::Source;

use super::*;
use crate::Degrees;

const NETWORK: &str = "<net>
<location netOffset='-500000,-100' projParameter='+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs'/>
<edge id=':m_0' function='internal'><lane speed='9'/></edge>
<edge id='1' from='w' to='m' shape='0,0 50,20,3 100,0'><lane speed='8'/><lane speed='14'/></edge>
<edge id='2' from='m' to='w' shape='100,0 50,20 0,0'><lane speed='14'/></edge>
<edge id='3' from='m' to='e'><lane speed='14' disallow='tram'/></edge>
<edge id='4' from='n' to='m'><lane speed='14' allow='bus passenger'/></edge>
<edge id='5' from='n' to='e'><lane speed='2' allow='pedestrian'/></edge>
<junction id='w' x='0' y='0'/><junction id='m' type='traffic_light' x='100' y='0'/>
<junction id='e' x='200' y='0'/><junction id='n' x='100' y='90'/>
</net>";

#[test]
fn a_network_keeps_its_metres_its_streets_for_cars_and_its_projection() {
    let map = StreetMap::read(&Source::new("n", NETWORK)).unwrap();
    let streets = map.streets().into_iter().map(|street| (street.points.len(), street.one_way));
    assert_eq!(Vec::from_iter(streets), [(3, false), (2, true), (2, true)]);
    assert_eq!(map.intersections(), [Point::new(100.0, 0.0)]);
    // Where a UTM zone's middle meridian meets the equator, it has 500,000 m east.
    let origin = map.projection().unwrap().project(Degrees { latitude: 0.0, longitude: 9.0 });
    assert!(origin.unwrap().distance(Point::new(0.0, -100.0)) < 1e-3);
}

#[test]
fn an_edge_to_nowhere_is_refused_at_its_line() {
    let fault =
        StreetMap::read(&Source::new("n", NETWORK.replace("id='e'", "id='x'"))).unwrap_err();
    assert_eq!((fault.line(), fault.cause()), (Some(6), "there is no junction `e`"));
}
