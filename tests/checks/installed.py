"""`make dist` and `make install`, run in a clone of HEAD that is deleted before the tests."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from offline import REPOSITORY
from servers import SERVICE_KEY, run_server


class InstallTest(unittest.TestCase):
    directory: Path

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name).resolve()
        clone = cls.directory / "clone"
        subprocess.run(
            ["git", "clone", "--quiet", REPOSITORY.as_uri(), clone], check=True
        )
        # The parent `make` must not pass its variables to the clone's.
        environment = os.environ | {"MAKEFLAGS": ""}
        make_command = ["make", "dist", "install", f"PREFIX={cls.directory}/a prefix"]
        subprocess.run(make_command, cwd=clone, env=environment, check=True)
        archives = (clone / os.environ.get("CARGO_TARGET_DIR", "target")).glob(
            "dist/*.tar.gz"
        )
        (cls.directory / "unpacked").mkdir()
        latest_archive = max(archives, key=os.path.getmtime)
        subprocess.run(
            ["tar", "-xf", latest_archive, "-C", cls.directory / "unpacked"], check=True
        )
        shutil.rmtree(clone)

    def test_installed_command_serves_api(self):
        self.assert_serves_api(self.directory / "a prefix")

    def test_archive_serves_api(self):
        (prefix,) = (self.directory / "unpacked").iterdir()
        # The archive has no store server. `make install` installed one if the host had none.
        self.assert_serves_api(
            prefix, self.directory / "a prefix/lib/kindling/store/bin"
        )

    def assert_serves_api(self, prefix, *extra_path_entries):
        self.assertEqual(os.listdir(prefix / "bin"), ["kindling"])
        for file in [prefix / "bin/kindling", *prefix.glob("lib/kindling/*")]:
            self.assertTrue(file.resolve().is_relative_to(prefix), file)
        path = os.pathsep.join(
            map(str, [prefix / "bin", *extra_path_entries, os.environ["PATH"]])
        )
        environment = {"PATH": path, "KINDLING_SERVICE_KEY": SERVICE_KEY}
        with (
            tempfile.TemporaryDirectory() as empty_directory,
            run_server(
                ["kindling", "up"], cwd=empty_directory, env=environment
            ) as port,
        ):
            smoke_command = ["kindling", "smoke", f"http://127.0.0.1:{port}"]
            smoke_output = subprocess.check_output(
                smoke_command, cwd=empty_directory, env=environment, text=True
            )
        self.assertEqual(
            {row.split()[-1] for row in smoke_output.splitlines()[1:]},
            {"works"},
            smoke_output,
        )
