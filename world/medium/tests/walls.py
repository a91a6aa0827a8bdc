"""Draws lines across the buildings of a SUMO or OpenStreetMap file, and measures them with Shapely.

For each it prints both ends as a scenario has them, its walls, and its metres inside.
"""

import json
import math
import random
import subprocess
import sys
from xml.etree import ElementTree

from shapely.geometry import LineString, Polygon, shape
from shapely.geometry.base import BaseGeometry

LINES = 500
NOT_SOLID = ("no", "roof", "carport")
Place = tuple[float, float]


def sumo_buildings(path: str) -> list[BaseGeometry]:
    outlines = []
    for poly in ElementTree.parse(path).iter("poly"):
        if poly.get("type", "").startswith("building"):
            outlines.append(
                [tuple(map(float, it.split(","))) for it in poly.attrib["shape"].split()]
            )
    return [
        Polygon(corners) for corners in outlines if len(corners) > 3 and corners[0] == corners[-1]
    ]


def osm_buildings(path: str) -> list[BaseGeometry]:
    export = ["osmium", "export", "--geometry-types=polygon", "--output-format=geojson", path]
    features = json.loads(subprocess.check_output(export))["features"]
    return [
        shape(it["geometry"])
        for it in features
        if it["properties"].get("building", "no") not in NOT_SOLID
    ]


def metres_on_earth(a: Place, b: Place) -> float:
    """Over a short way on the WGS 84 ellipsoid."""
    latitude = math.radians(a[1] + b[1]) / 2
    flattened = 1 - 0.00669438 * math.sin(latitude) ** 2
    east = math.radians(b[0] - a[0]) * 6378137 / flattened**0.5 * math.cos(latitude)
    north = math.radians(b[1] - a[1]) * 6378137 * (1 - 0.00669438) / flattened**1.5
    return math.hypot(east, north)


def main(path: str) -> None:
    is_osm = ".osm" in path
    buildings = [it for it in (osm_buildings if is_osm else sumo_buildings)(path) if it.is_valid]
    reach = 0.001 if is_osm else 100
    draw = random.Random(1)
    for _ in range(LINES):
        centre = draw.choice(buildings).centroid
        a, b = [
            (centre.x + draw.uniform(-reach, reach), centre.y + draw.uniform(-reach, reach))
            for _ in "ab"
        ]
        line = LineString([a, b])
        walls = 0
        inside = 0.0
        for building in filter(line.intersects, buildings):
            crossings = line.intersection(building.boundary)
            walls += 0 if crossings.is_empty else len(getattr(crossings, "geoms", [crossings]))
            inside += line.intersection(building).length
        if is_osm:
            inside *= metres_on_earth(a, b) / line.length
        ends = [{"longitude": x, "latitude": y} if is_osm else [x, y] for x, y in (a, b)]
        print(*map(json.dumps, ends), walls, inside, sep=";")


main(sys.argv[1])
