<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="1" skipped="1" tests="4" time="0.017" timestamp="2027-01-04T15:57:14.034465+00:00" ><testcase classname="" name="test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/project/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/tools/lib/python3.12/importlib/__init__.py:90: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_broken.py:1: in &lt;module&gt;
    import missing
E   ModuleNotFoundError: No module named 'missing'</error></testcase><testcase classname="test_sum.Sum" name="test_adds" time="0.000" /><testcase classname="test_sum.Sum" name="test_carries" time="0.000"><failure message="AssertionError: 10 != 11">self = &lt;test_sum.Sum testMethod=test_carries&gt;

    def test_carries(self):
&gt;       self.assertEqual(10, 11)
E       AssertionError: 10 != 11

test_sum.py:7: AssertionError</failure></testcase><testcase classname="test_sum.Sum" name="test_overflows" time="0.000"><skipped type="pytest.skip" message="later">/project/test_sum.py:8: later</skipped></testcase></testsuite></testsuites>