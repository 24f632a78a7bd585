#include "report/report.h"

#include "report/find_runs.h"
#include "report/page.h"
#include "report/page_data.h"

namespace alula::report {

Report make_report(const std::vector<std::string>& folders) {
  Report report;
  const std::vector<RunRecord> runs = find_runs(folders, report.warnings);
  const std::vector<Comparison> comparisons = compare(runs);
  const Showcases showcases = make_showcases(comparisons, report.warnings);
  report.html = assemble_page(page_data(comparisons, showcases, report.warnings));
  report.runs = runs.size();
  return report;
}

}  // namespace alula::report
