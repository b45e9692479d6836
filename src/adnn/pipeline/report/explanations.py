"""What the page says to a reader who has not seen the manual."""

# Any other table is titled by its file's name.
TABLE_TITLES = {
    "table1.csv": "Table 1: inner products of the patterns",
    "summary.csv": "Shares of the regimes, and means",
    "recognition.csv": "Rates, beside the two baselines",
    "answers.csv": "Accepted, wrong and rejected shares",
    "confusion.csv": "What each class of cue was taken for",
    "switching.csv": "Steps to lock onto a cue and to release it",
    "best.csv": "The best points",
    "search.csv": "The points that the search tried",
    "sensitivity.csv": "The share of the variance that each parameter explains alone",
    "retrievals.csv": "Steps that show each pattern or its negative",
    "transitions.csv": "Transitions between retrieved patterns",
    "basins.csv": "Attractors and their shares of the starts",
}
WINNERS_LEGEND = (
    "held_out_worst is a point's score on fresh trials, which is the value in its worst row, and "
    "search_worst is the score by which the search chose it. All other columns come from fresh "
    "trials, unless a note says otherwise."
)
NEAREST_RULE = (
    "The baseline nearest_rule names the nearest stored pattern, but rejects a cue that is beyond "
    "a tolerance from it. So it can score 0% where the nearest pattern is always the right one."
)
TABLE_LEGENDS = {
    "search.csv": (
        "score is the value in a point's worst cell, and mean that of all its cells. These scores "
        "chose the winners, so the best of them are too good. Between equal scores, the other "
        "cells decide the rank."
    ),
    "sensitivity.csv": (
        "The first-order Sobol index is the share of a quantity's variance between the points "
        "that a parameter explains alone. explained_at_least estimates it from below, by a curve "
        "that is judged on held-out points. explained_low and explained_high are a 95% interval "
        "for the index. Its upper end allows that all that is unexplained could be fine structure "
        "in that parameter. The shares are empty where the quantity never changes."
    ),
    "best.csv": (
        "Each point has a row for each kind of cue. The first half of the trials ranks "
        "the points: search_ideal is the row's ideal rate there, search_worst is the lowest of the "
        "point's rows, and tied counts the points of that rank. The second half judges them "
        "afresh, in runs, ideal and held_out_worst. A row has no fresh trials if there is only "
        "one trial, or if nothing is drawn, as for a clean cue or at rest. It then repeats the "
        "runs by which the point was chosen."
    ),
    "switching.csv": (
        "switched is the share of runs that locked onto the cue or let go of the last one, and "
        "within_200 the share that did so within 200 steps. median_steps and most_steps say how "
        "long they took. The segment all is each run's slowest switch."
    ),
    "basins.csv": (
        "Runs that end on one attractor share its number. Those that diverged or could not be "
        "assigned have −1. Attractors that continue each other along an axis share a branch."
    ),
}

# Shown beside whatever could be read as that network's success.
CAVEATS = {
    "gated-adnn": (
        "The gated AdNN is not the paper's. Its gate applies the nearest-pattern rule outside the "
        "dynamics, so it can equal that baseline and never beat it: its rates are no feat of chaos."
    ),
    "higher-order-adnn": (
        "The higher-order AdNN is not the paper's. Its input synapses do the selecting, its "
        "recurrent weights hardly matter, and its locked state is a fixed point."
    ),
    "l-adnn": "The L-AdNN is a reconstruction: the paper names it, and gives no equations.",
}
UNSTABLE_SYNCHRONY = (
    "{} is on an unstable synchronous orbit in {:,} of its {:,} records: some neurons stay exactly "
    "alike, but any difference between them would grow (transverse times the steps measured is "
    "above {}). The period and regime of those runs are not what a perturbed network would show. "
    "Start the neurons apart."
)

GLOSSARY = {
    "run, trial": (
        "A run is one orbit of a model, at one set of parameter values. Each trial draws anew "
        "whatever is random, such as noise, starts and weights. The column runs counts trials in "
        "which nothing is drawn as one run."
    ),
    "variant": "The model, which is to say the equations.",
    "lyapunov": (
        "The largest Lyapunov exponent: how fast nearby orbits part, as a natural logarithm per "
        "step. It is positive for chaos. An exponent is clear if its size times the steps measured "
        "is above 10, and it is over three standard errors from zero."
    ),
    "lyapunov_minus_inf": (
        "The share of runs whose exponent is −∞, because a perturbation vanishes outright, as in a "
        "saturated state. The mean exponent leaves them out, and is −∞ only if no other run has "
        "one. The same holds for every other exponent."
    ),
    "regime": "Of a cell with several runs: the most common of the regimes below.",
    "periodic, unstable": (
        "The state repeats, and the period is the number of steps that this takes. The run is "
        "periodic if no multiplier of its cycle lies outside the unit circle. Otherwise it is "
        "unstable: it rests on a cycle that a small perturbation would leave."
    ),
    "period": (
        "Of a cell with several runs: if most of those that did not diverge have a period, the "
        "most common of their periods, and otherwise none."
    ),
    "quasiperiodic": (
        "The run has no period, its exponent is zero, and weighted Birkhoff averages show that its "
        "motion is steady, as on an invariant circle."
    ),
    "chaotic, stable": (
        "The run has no period, and its exponent is clearly positive (chaotic) or clearly negative "
        "(stable)."
    ),
    "undecided": (
        "No other regime could be shown, or the motion changed within the measured steps. A run "
        "whose regime is unclear is first run on, for up to 16 times the measured steps, unless "
        "its model reads the time. Its exponents and counts remain those of the measured steps."
    ),
    "diverged": (
        "The state has escaped toward infinity. A run that escaped only while it was run on keeps "
        "the finite exponents of its measured steps, but they enter no mean."
    ),
    "intervals": (
        "Brackets, bars and bands give 95% intervals. Those of shares are Wilson's, widened where "
        "runs share a draw. Those of means are over the trials. A single run has none, and nor has "
        "a grid of starts."
    ),
    "<name>_runs": "The number of runs in which that quantity has a value, and so enters its mean.",
}
# Each entry is given if some study has the variable by which it is keyed.
MEASURE_GLOSSARY = {
    "dimension": {
        "lyapunov_2, lyapunov_3, …": "The further exponents in falling order, up to the tenth.",
        "dimension": (
            "The Kaplan-Yorke dimension: how many of the leading exponents it takes for their sum "
            "to fall to zero, counted as a fraction. It estimates the attractor's dimension."
        ),
    },
    "transverse": {
        "transverse": (
            "The largest exponent of a difference between neurons that have been exactly alike "
            "from the start. Where it is positive, any perturbation would end their synchrony."
        ),
    },
    "covariant_angle": {
        "covariant_angle, covariant_angle_min": (
            "The mean and the least angle, from 0 to π/2, between the first two covariant Lyapunov "
            "vectors: the directions in which perturbations grow at the two largest exponents. "
            "Near 0 they are almost tangent. A run in which they do not converge has no value."
        ),
    },
    "power_frequency": {
        "power": (
            "How the variance of an orbit is spread over frequencies, by Welch's method. A cycle "
            "gives sharp lines, and chaos a broad band. Only the figures show it."
        ),
    },
}
FLOW_GLOSSARY = {
    "flow, dt": (
        "A model in continuous time, which is integrated by the Runge-Kutta method with the fixed "
        "step dt. Its exponents, rates and durations are in its own unit of time, not per step."
    ),
    "equilibrium": "A flow has come to rest at a stable point. As a recall it counts as periodic.",
    "period of a flow, period_time": (
        "The number of maxima in one cycle, of the first entry of the state that varies on it, and "
        "the time that the cycle takes."
    ),
    "step_error": (
        "By how much one step differs from two half steps, relative to the size of the state or "
        "of a perturbation. Above 0.001 the step is too coarse, and the run is undecided."
    ),
}
ATTRACTOR_GLOSSARY = {
    "attractor": (
        "Runs share a number if some averages over their orbits agree within their errors. A run "
        "is unassigned if it is stable or undecided, or if it is a lone outlier among chaotic or "
        "quasiperiodic runs. Chaos that outlasts the run looks like an attractor."
    ),
    "basin_entropy, boundary_entropy": (
        "A plane of starts is cut into boxes of 5 × 5. A box's entropy is −Σ p ln p over the "
        "shares p of its basins, of which escape is one. basin_entropy is the mean over all boxes, "
        "and boundary_entropy that over the boxes with several basins. A boundary_entropy above "
        "ln 2 = 0.693 indicates a fractal boundary. Both are empty if over a tenth of the runs are "
        "unassigned."
    ),
}
EVENT_GLOSSARY = {
    "event": (
        "A moment at which a number that the model names rises through zero, such as a spike. "
        "Its rate is its count over the time measured, its interval is the mean time between two, "
        "its cv is the intervals' deviation over their mean, and per_cycle counts it in one cycle."
    ),
}
PATTERN_GLOSSARY = {
    "kind": (
        "What is shown: a stored pattern (stored), a given cue that stands for one (cue), a "
        "pattern that was not stored (untrained), or nothing (rest)."
    ),
    "noise": "The share of the cue's pixels that are flipped.",
    "hit, retrieval": (
        "A hit is a measured step whose output equals a stored pattern in every pixel. A retrieval "
        "may also be of its negative."
    ),
    "ideal": (
        "The paper's benchmark. For a cue from a stored pattern the run is periodic, with hits of "
        "that pattern and no other. For an untrained cue or at rest it is chaotic, and shows "
        "neither a stored pattern nor the cue."
    ),
    "recognised": "The paper's weaker test: the cue's pattern recurs, and no other appears.",
    "target_seen, other_seen, echoed": (
        "The cue's stored pattern, another stored pattern, or the cue itself has appeared."
    ),
    "nearest_rule, hopfield": (
        "Two baselines on the same cues: how often the nearest-pattern rule, or a plain Hopfield "
        "network, gives the right answer. For an untrained cue the right answer is none. "
        + NEAREST_RULE
    ),
    "adachi, numerals": (
        "Built-in patterns: the four of Adachi and Aihara (1997), and four 10 × 10 digits."
    ),
    "table1, table1-bitmaps": (
        "Two families of pattern sets with the inner products of the paper's Table 1. Each trial "
        "draws a set: evenly up to the order of the pixels, or evenly over all bitmaps."
    ),
}
