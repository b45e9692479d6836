"""The names that a model's parameters and state variables may not take.

docs/own-model.md prints this list, and a test holds it to the config and the result files.
"""

_GROUPS = {
    "a member of every model": """
        check connection_axes energy escaped label net output self setup state step threshold x
    """,
    "a key of a study": """
        along bifurcation correlation cues custom degree density exponents figures graph measures
        mix neurons noise occlusion patterns rewire schedule seed self_coupling shift start
        start_width steps stimuli stored threads trajectories transient transient_length trials
        untrained variant warm_up weight_scale weights
    """,
    "a dimension or coordinate of results": """
        begins columns default_tolerance delay direction engine exponent kind model neuron
        next_pattern pattern pattern_index rows segment stimulus switch target time trial
    """,
    "a variable of results": """
        attractor blanks changes closest cue cue_id delayed dimension distance echoes exists
        first_hit growth hits hopfield hopfield_overlap ideal lyapunov lyapunov_error nearest
        nearest_distance overlap period potential recognised regime repeat retrievals run_id set_id
        switch_steps too_short transitions
    """,
    "a column of tables": """
        accepted answer chaotic diverged echoed held_out_worst ideal_high ideal_low nearest_rule
        other_seen periodic rank rejected runs search_ideal search_worst share stable target_seen
        truth undecided wrong
    """,
}

# Each name, with what it is.
RESERVED = {name: role for role, names in _GROUPS.items() for name in names.split()}
