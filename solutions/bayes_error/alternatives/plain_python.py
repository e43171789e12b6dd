"""Lists and loops, with no NumPy; the normal classes are measured from the narrower one."""

import math


def error_probability(rule, joint):
    return sum(p for y, row in enumerate(joint) for x, p in enumerate(row) if rule[x] != y)


def bayes_error_rate(joint):
    return sum(sum(sorted(column)[:-1]) for column in zip(*joint, strict=True))


def majority_error_rate(joint):
    return sum(sorted(map(sum, joint))[:-1])


def gaussian_boundaries(priors, means, stds):
    (unit, origin, narrow), (std, mean, wide) = sorted(zip(stds, means, priors, strict=True))
    gap, ratio = (mean - origin) / unit, std / unit
    lead = math.log(narrow * ratio / wide)
    if ratio == 1:
        return [origin + unit * (gap / 2 + lead / gap)] if gap else []
    square = gap**2 + 2 * lead * (ratio**2 - 1)
    signs = (-1, 1) if square > 0 else ()
    return [origin + unit * (s * ratio * math.sqrt(square) - gap) / (ratio**2 - 1) for s in signs]


def gaussian_bayes_error(priors, means, stds):
    def surplus(x):
        """Return how much more of class 0 than of class 1 lies below x."""
        below = [math.erfc((means[y] - x) / (stds[y] * math.sqrt(2))) / 2 for y in (0, 1)]
        return priors[0] * below[0] - priors[1] * below[1]

    steps = [0, *map(surplus, gaussian_boundaries(priors, means, stds)), priors[0] - priors[1]]
    return (1 - sum(abs(steps[i] - steps[i - 1]) for i in range(1, len(steps)))) / 2
