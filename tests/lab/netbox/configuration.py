"""NetBox for the lab. It contacts no outside host, and its secrets protect nothing."""

ALLOWED_HOSTS: list[str] = ["*"]
DATABASES: dict[str, dict[str, str | int]] = {
    "default": {"NAME": "postgres", "USER": "netbox", "HOST": "127.0.0.1", "PORT": 15432},
}
REDIS: dict[str, dict[str, str | int]] = {
    "tasks": {"HOST": "127.0.0.1", "PORT": 16379, "DATABASE": 0},
    "caching": {"HOST": "127.0.0.1", "PORT": 16379, "DATABASE": 1},
}
SECRET_KEY: str = "only-for-the-lab-" * 4
API_TOKEN_PEPPERS: dict[int, str] = {1: "also-only-for-the-lab-" * 3}
CENSUS_REPORTING_ENABLED: bool = False
RELEASE_CHECK_URL: str | None = None
ISOLATED_DEPLOYMENT: bool = True
COPILOT_ENABLED: bool = False
# The simulated devices share one address, and differ in their ports.
ENFORCE_GLOBAL_UNIQUE: bool = False
