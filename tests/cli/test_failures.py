from support.endpoint import Server


def test_the_terminal_says_how_many_failures_it_does_not_show(checkout):
    with Server(lambda _: (404, {"error": {"message": "No such model."}}, {})) as server:
        checkout.study(models={f"m{n}": {"id": f"m{n}", "base_url": server.url} for n in range(6)})
        output = checkout.run("bigotok", "run", "study.yaml", "--keep-going", fails=True)
    assert "3 more failures, 6 in all" in output
    assert all(f"logs/generate/m{n}/" in output for n in range(6))
