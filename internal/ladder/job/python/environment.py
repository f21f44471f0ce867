"""Makes a virtual environment that also sees the packages of this Python.

Their folders go on its path as plain entries, so an editable install of another
checkout does not come along. The tools get new launchers, since their own would
run outside the environment.
"""
import glob
import importlib.util
import os
import subprocess
import sys
import venv

target = sys.argv[1]
venv.create(target, symlinks=True)
python = os.path.join(target, "bin", "python3")
packages = glob.glob(os.path.join(target, "lib", "*", "site-packages"))[0]
with open(os.path.join(packages, "zz-machine.pth"), "w") as paths:
    for folder in sys.path:
        if folder.endswith(("site-packages", "dist-packages")):
            print(folder, file=paths)

for name, module in [("pip", "pip"), ("pip3", "pip"), ("pytest", "pytest"), ("py.test", "pytest"), ("coverage", "coverage")]:
    if importlib.util.find_spec(module):
        launcher = os.path.join(target, "bin", name)
        with open(launcher, "w") as script:
            script.write('#!/bin/sh\nexec "${0%%/*}/python3" -m %s "$@"\n' % module)
        os.chmod(launcher, 0o755)

if not importlib.util.find_spec("pip") and importlib.util.find_spec("ensurepip"):
    subprocess.call([python, "-m", "ensurepip", "--default-pip"])
