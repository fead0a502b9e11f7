import json
import shlex

from django.core.management import call_command
from ruamel.yaml import YAML

from tests.processes import CHECKOUT


def test_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out


def test_containers_run_what_the_procfile_runs():
    procfile = (CHECKOUT / "Procfile").read_text()
    procfile = procfile.replace("${HOST:-0.0.0.0}", "0.0.0.0").replace("${PORT:-8000}", "8000")
    processes = dict(line.split(": ", 1) for line in procfile.splitlines())
    image_default = shlex.join(json.loads((CHECKOUT / "Dockerfile").read_text().rpartition("\nCMD ")[2]))
    services = YAML(typ="safe").load(CHECKOUT / "docker-compose.yml")["services"]
    assert {name: services[name].get("command", image_default) for name in processes} == processes
