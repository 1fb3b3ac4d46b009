"""The only code that speaks SQL: one verb for each transition.

A verb reads nothing between its writes. It sends them as one transaction in one round trip, so a
node that is stopped or cut off holds no lock. Each is safe to repeat when its answer was lost.
"""
