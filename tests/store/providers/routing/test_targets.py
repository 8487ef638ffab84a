import pytest

from store.providers.routing.targets import github_origin
from tests.support.backends import git


@pytest.mark.parametrize(
    ("origin", "repo"),
    [
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("https://ada:secret@GitHub.com/acme/shop/", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "acme/shop"),
        ("https://notgithub.com/acme/shop", ""),
        ("/mirrors/github.com/acme/shop", ""),
    ],
)
def test_only_an_origin_on_github_names_its_repository(tmp_path, origin, repo):
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", origin)
    assert github_origin(tmp_path) == repo
