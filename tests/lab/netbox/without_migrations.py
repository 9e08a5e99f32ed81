"""NetBox's settings, with tables made straight from its models. Its migrations take far too long on two cores."""

from netbox.settings import *
from netbox.settings import INSTALLED_APPS

MIGRATION_MODULES: dict[str, None] = {app.rsplit(".", 1)[-1]: None for app in INSTALLED_APPS}
