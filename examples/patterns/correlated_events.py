"""Events in any order: an order ships once it is both paid and packed.

Whoever reports an event first starts the run. The title makes every later start return that run.

aurora start ship_order -p order=17 && aurora signal "Order 17" packed '{"parcel": "P-4"}'
aurora start ship_order -p order=17 && aurora signal "Order 17" paid '{"cents": 2500}'
"""

from aurora_workflows import state, task, wait_for_signal, workflow


@task(retries=5)
def ship(order: int, parcel: str, cents: int) -> str:
    return f"Order {order} left in {parcel}, paid with {cents} cents."


@workflow(title="Order {order}", concurrency=0, retries=3)
def ship_order(order: int) -> str:
    # The title covers only live runs. The state also knows of a report that comes again later.
    if earlier := state.get(f"shipped/{order}"):
        return str(earlier)
    # A signal is kept until it is waited for, so their order does not matter.
    payment = wait_for_signal("paid", timeout="14d")
    packing = wait_for_signal("packed", timeout="14d")
    note = ship(order, packing["parcel"], payment["cents"])
    state.set(f"shipped/{order}", note, expires="90d")
    return note
