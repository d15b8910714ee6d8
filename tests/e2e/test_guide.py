"""Runs the commands of docs/guide.md as they are written."""
import os
import re
import unittest

from support import BOLTS, REKINDLE, ROOT, Case, rekindle, run


class Guide(Case):
    def test_one_release_cycle(self):
        script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.S))
        (self.dir / "examples").symlink_to(ROOT / "examples")
        path = os.pathsep.join([os.path.dirname(REKINDLE), os.path.dirname(BOLTS[-1]), os.environ["PATH"]])
        run("sh", "-ec", script, cwd=self.dir, env={**os.environ, "PATH": path})
        work = self.dir / "build/guide"
        self.assert_bolt_accepts(work / "v2/tally", work / "carried.fdata")
        workload = (work / "workload.sql").read_text()
        self.assertEqual(run(work / "ship/tally", input=workload).stdout, run(work / "v2/tally", input=workload).stdout)
        self.assertIn("next_token", rekindle("show", work / "v2.rkp").stdout)


if __name__ == "__main__":
    unittest.main()
