"""Postfix sites as data, and the means to see what becomes of a message on each."""

import pytest

pytest.register_assert_rewrite("sites.comparison", "sites.fate", "sites.trial")
