import json

import pytest
from test_identity import charging, trying

import toolpool


def tenant(fleet, scope):
    made = fleet.orchestrator("tokens", "create", scope, "--scope", scope, "--json")
    return toolpool.Pool(fleet.url, token=json.loads(made)["token"])


def test_the_client_works_unchanged_under_a_scoped_token(fleet, log):
    for scope in ("tenant-a", "tenant-b"):
        with tenant(fleet, scope) as pool:
            with pytest.raises(toolpool.PoolError) as missing:
                pool.get("order_1.0.0")
            assert missing.value.status == 404

            held = pool.submit("refund", {"log": str(log), "amount": 9}, id="order_1")
            stored = pool.get(held.key)
            assert (stored.state, stored.scope) == ("held", scope)
            assert pool.get(stored.key).key == stored.key
            for found in (pool.history(run="order_1"), pool.history(key=[held.key])):
                assert [record.key for record in found] == [stored.key]
            assert held.cancel().error["kind"] == held.result().error["kind"] == "cancelled"

            charges = [{"log": str(log), "amount": 1}] * 3
            for _ in range(2):
                assert [r.status for r in pool.map("charge", charges, id="nightly")] == ["ok"] * 3

            # This makes each next id from a key that the server returned.
            agent = charging(pool, log, trying("lots", "many", 5, 5))
            agent.invoke({"messages": [("user", "Go.")]})
            assert {record.scope for record in pool.history()} == {scope}
    assert log.read_text().split() == ["1", "1", "1", "5"] * 2
