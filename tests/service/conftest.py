import json
import socket
import time

import pytest

from veilface.cli import main


@pytest.fixture
def service(gallery, folder, key_file, serve):
    return serve(folder, "--key-file", key_file)


@pytest.fixture
def post(photos):
    """Sends a capture of one of the synthetic subjects."""

    def post(client, verb, person, number=0, files=None, **fields):
        images = {
            trait: (photos / f"{trait}-{person}-{number}.png").read_bytes()
            for trait in ("face", "iris")
        }
        return client.post(verb, data=fields, files=images | (files or {}))

    return post


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its exit status and all that it said."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        said = capsys.readouterr()
        return stop.value.code, (said.out + said.err).strip()

    return command


@pytest.fixture
def logged():
    return lambda service: list(map(json.loads, service.audit_log.read_text().splitlines()))


@pytest.fixture
def eventually():
    def eventually(condition):
        for _ in range(300):
            if condition():
                return True
            time.sleep(0.1)
        return False

    return eventually


@pytest.fixture
def connect():
    """Opens a bare connection to a service."""
    connections = []

    def connect(service):
        port = int(service.url.rpartition(":")[2])
        connections.append(socket.create_connection(("127.0.0.1", port), timeout=60))
        return connections[-1]

    yield connect
    for connection in connections:
        connection.close()
