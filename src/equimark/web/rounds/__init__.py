"""A marking round: the coordinator's routes, the markers' desks, and the logs behind both.

    projects/ID/PART/round.jsonl     `records.Change`: the scripts, the markers, their links, and who marks what
    projects/ID/PART/marks.jsonl     `app.mark_log.Marking`: every mark that was ever saved

Both only grow, and a change is confirmed only once it is on the disk. `ledger` holds what they add up to.
"""
