"""What a photo is compared with. These are all that the judge knows before it has learnt."""

BLOCKED_ROAD = (
    "a car submerged in deep flood water",
    "abandoned cars under water up to their windows on a flooded street",
    "a car stranded in a flood",
    "a street under deep flood water",
    "people wading through waist-deep water on a flooded street",
    "a rescue boat on a flooded street",
    "a road that disappears under a flooded river",
    "a road closed sign and barriers at a flooded road",
    "a road washed away by a flood",
    "a collapsed bridge after a flood",
    "traffic signs sticking out of deep flood water",
    "a flooded underpass",
    "a road blocked by mud and debris after a flood",
)

SHALLOW_ROAD = (
    "a car driving through shallow water on a road",
    "a car splashing through a flooded street",
    "traffic driving slowly along a flooded road",
    "a bus or truck driving through flood water",
    "motorcycles riding through a waterlogged street",
    "people walking in ankle-deep water on a street",
    "a thin layer of water over a road, with its markings visible",
    "a road partly covered by shallow flood water",
)

CLEAR_ROAD = (
    "a wet road with puddles after rain",
    "cars driving on a wet road in the rain",
    "a dry road",
    "an empty country road",
    "a dirt road",
    "a residential street",
    "traffic on a highway",
    "cars driving along a city street",
)

FLOOD_WITHOUT_ROAD = (
    "a house surrounded by flood water",
    "flooded fields and farmland",
    "a swollen muddy river",
    "an aerial view of a flooded area",
    "a flooded park with trees standing in water",
    "a flooded room inside a house",
    "a flooded garden",
    "people swimming in flood water",
    "a river in flood under a bridge",
    "a boat on a flooded river",
)

ANYTHING_ELSE = (
    "a lake", "a river", "the sea and a beach", "boats in a harbour", "a canal in a city",
    "a waterfall", "a fountain", "a swimming pool", "a mountain landscape", "a forest", "a field",
    "snow", "a building", "a city skyline", "a monument", "a bridge", "a town square", "a market",
    "a crowd of people", "a portrait of a person", "a group of people", "an animal", "flowers",
    "food", "a room indoors", "a sunset", "a city at night", "a train",
    "an advertisement for a car", "a close-up of a parked car", "a map", "a chart",
    "a screenshot of text", "a drawing", "a sign", "an object", "a news presenter",
    "volunteers handing out relief goods", "people walking in a town", "a desert", "a hiking trail",
    "a rocky shore",
)  # fmt: skip
