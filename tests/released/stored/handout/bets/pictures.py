from grader.testing import Curve, Mark, Plot


def draw_to_odds(args, expected, actual):
    curve = Curve("odds", [0, 0.5, 0.75], [0, 1, 3], "given")
    return Plot("Odds by probability", "probability", "odds", [curve], [Mark("yours", args[0], actual, "actual")])
