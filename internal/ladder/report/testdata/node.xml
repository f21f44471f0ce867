<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="/project/quit.test.js" time="0.054948" classname="test"/>
	<testsuite name="sum" time="0.002356" disabled="0" errors="0" tests="3" failures="1" skipped="1" >
		<testcase name="adds" time="0.000568" classname="test"/>
		<testcase name="carries" time="0.000743" classname="test" failure="10 == 11">
			<failure type="testCodeFailure" message="10 == 11">
Error [ERR_TEST_FAILURE]: 10 == 11
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 10 == 11
      at TestContext.&lt;anonymous> (/project/sum.test.js:5:32)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1135:7)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 10,
    expected: 11,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="overflows" time="0.000136" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testcase name="alone #1" time="0.000692" classname="test"/>
	<!-- tests 5 -->
	<!-- suites 1 -->
	<!-- pass 3 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 130.84981 -->
</testsuites>
