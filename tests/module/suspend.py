# SPDX-License-Identifier: GPL-2.0
"""Run the module's suspend_test under scripts/vm with these options."""

import sys

from tests.driver import suspend

suspend.RUN = ('cp "$BUILD/module-tests/suspend_test" /run && '
               'exec /run/suspend_test -T R1_counts_go_on')
sys.exit(suspend.main())
