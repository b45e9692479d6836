"""The names that a model's parameters and state variables may not take.

docs/own-model.md prints this list, and a test holds it to the config and the result files.
"""

_GROUPS = {
    "a member of every model": """
        check_study connection_axes energy escaped fitted label net output self setup state step
        threshold x
    """,
    "a key of a study": """
        along attractor_tolerance bifurcation correlation cues custom degree density exponents
        figures graph measures mix neurons noise occlusion patterns rewire schedule seed
        self_coupling shift start start_width steps stimuli stored threads trajectories transient
        transient_length trials untrained variant warm_up weight_scale weights
    """,
    "a dimension or coordinate of results": """
        begins columns default_tolerance delayed_name direction engine exponent kind length model
        neuron next_pattern pattern pattern_index rows segment signature start_bits stimulus
        study_noise switch target time trial
    """,
    "a variable of results": """
        attractor attractor_signature blanks changes closest cue cue_id delayed_state dimension
        distance echoes energy_trace exists first_hit growth hits hopfield hopfield_overlap ideal
        ideal_v1 lyapunov lyapunov_error nearest nearest_distance overlap period potential
        recognised recognised_v1 regime regime_v1 repeat retrievals run_id set_id switch_steps
        system_id too_short transitions
    """,
    "a column of tables": """
        accepted answer branch chaotic dimension_runs diverged echoed energy_runs first_hit_runs
        held_out_worst hopfield_high hopfield_low ideal_high ideal_low matched_along median_steps
        method most_steps nearest_rule nearest_rule_high nearest_rule_low negative negatives network
        note other_seen periodic rank recognised_high recognised_low rejected runs search_ideal
        search_worst share share_high share_low stable starts switched target_seen tied
        transient_length_runs truth undecided within_200 within_high within_low wrong
    """,
    "a method that xarray looks for": "keys",
}

# Each name, with what it is.
RESERVED = {name: role for role, names in _GROUPS.items() for name in names.split()}
