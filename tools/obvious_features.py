"""The obvious way to sift on a board: floats, lists and the full rate. It runs on both sides."""


def mode_energies(signal: list[float], modes: int) -> list[float]:
    """One midpoint sift per mode, then each mode's share of the energy, and the residue's."""
    mean = sum(signal) / len(signal)
    residue = [value - mean for value in signal]
    energies = []
    for _ in range(modes):
        local_mean = _local_mean(residue)
        energy = 0.0
        for index in range(len(residue)):
            energy += (residue[index] - local_mean[index]) ** 2
        energies.append(energy)
        residue = local_mean
    energies.append(sum(value * value for value in residue))
    total = sum(energies) or 1.0
    return [energy / total for energy in energies]


def _local_mean(signal: list[float]) -> list[float]:
    """The straight line through the midpoints of neighbouring extrema."""
    local_mean = [0.0] * len(signal)
    extremum = knot = 0
    level = signal[0]
    for index in range(1, len(signal) - 1):
        if (signal[index] - signal[index - 1]) * (signal[index + 1] - signal[index]) < 0:
            middle = (extremum + index) // 2
            height = (signal[extremum] + signal[index]) / 2
            slope = (height - level) / max(middle - knot, 1)
            for between in range(knot, middle):
                local_mean[between] = level + slope * (between - knot)
            extremum, knot, level = index, middle, height
    for between in range(knot, len(signal)):
        local_mean[between] = level
    return local_mean
