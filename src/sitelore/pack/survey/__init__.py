"""All that is known of a site, with no question asked. The viewer and the runbook present it.

A survey reads every unit and breaks each tie by content, so the order of insertion does not show.
"""
