from bot.watch import patrol


def node(name, version="v1.34.1", **spec):
    status = {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "100"}, "nodeInfo": {"kubeletVersion": version}}
    status["conditions"] = [{"type": "Ready", "status": "True"}]
    return {"metadata": {"name": name}, "spec": spec, "status": status}


def test_a_cordoned_node_is_not_free_capacity():
    requested = {"a": {"cpu": 3.8, "memory": 2**30, "pods": 10}}
    assert not list(patrol.capacity([node("a"), node("b")], requested, 10))
    (finding,) = patrol.capacity([node("a"), node("b", unschedulable=True)], requested, 10)
    assert finding.cause.startswith("Only 5% of the cluster's cpu")


def test_kubelets_that_are_too_old_or_too_new():
    nodes = [node("fine", "v1.31.0-eks-1"), node("old", "v1.30.9"), node("new", "v1.35.0")]
    (finding,) = patrol.versions(nodes, "v1.34.1", None)
    assert "on old (v1.30.9) and new (v1.35.0) is outside" in finding.cause
