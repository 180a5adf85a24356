HTML = {"Accept": "text/html"}


def test_every_page_renders(server, org):
    admin = server.person("admin", org, "admin")
    for path in ("/settings", "/members", "/organisations", "/sign-in"):
        assert admin.browser.get(path, headers=HTML).status_code == 200, server.processes[0].printed
    assert admin.browser.get("/nothing", headers=HTML).status_code == 404
