// The least that `dotnet test` needs of a test framework, since the usual ones come from NuGet alone.
// A test is a public static method of `CalcTests` that returns whether it passed.
using System.Collections.Generic;
using System.Linq;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri(Id), ExtensionUri(Id)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Id = "executor://calc";

    static IEnumerable<TestCase> Tests(IEnumerable<string> sources) =>
        from method in typeof(CalcTests).GetMethods()
        where method.IsStatic
        select new TestCase("CalcTests." + method.Name, new(Id), sources.First()) { DisplayName = method.Name };

    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink sink) =>
        Tests(sources).ToList().ForEach(sink.SendTestCase);

    public void RunTests(IEnumerable<string> sources, IRunContext c, IFrameworkHandle handle) => RunTests(Tests(sources), c, handle);

    public void RunTests(IEnumerable<TestCase> tests, IRunContext c, IFrameworkHandle handle)
    {
        foreach (var test in tests)
        {
            var passed = (bool?)typeof(CalcTests).GetMethod(test.DisplayName).Invoke(null, null);
            var outcome = passed switch { true => TestOutcome.Passed, false => TestOutcome.Failed, null => TestOutcome.Skipped };
            handle.RecordResult(new TestResult(test) { Outcome = outcome });
        }
    }

    public void Cancel() { }
}
