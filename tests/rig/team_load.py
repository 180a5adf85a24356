"""Races and waiting calls against a team server, for its tests and its benchmark."""

import threading
from concurrent.futures import ThreadPoolExecutor


def plan_on(concept, position):
    """Plans on one concept clash if their positions differ."""
    stance = {"concepts": [concept], "auth_check": position}
    return {"plan_text": f"{concept} by {position}", "stance": stance}


def race(racers, concept):
    """Have all declare clashing plans at once. Return the verdicts, and withdraw the plans."""
    start = threading.Barrier(len(racers))

    def declare(racer):
        start.wait()
        return racer.call("declare_intent", agent_name="claude", **plan_on(concept, racer.email))

    with ThreadPoolExecutor(len(racers)) as pool:
        told = list(pool.map(declare, racers))
    # The waiting ones go first, or each withdrawal would release the next.
    held = sorted(zip(racers, told, strict=True), key=lambda pair: pair[1]["verdict"] != "wait")
    for racer, plan in held:
        racer.call("withdraw_claim", claim_id=plan["claim_id"])
    return sorted(plan["verdict"].removesuffix("_with_context") for plan in told)


def clash(first, second, concept, **where):
    """Have the second person wait on the first. Return the arguments of their `check_verdict`."""
    first.call("declare_intent", agent_name=concept, **plan_on(concept, "tokens"), **where)
    told = second.call("declare_intent", agent_name=concept, **plan_on(concept, "cookies"), **where)
    return {"clash_id": told["clashes"][0]["clash_id"], "agent_name": concept} | where
