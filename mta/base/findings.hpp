// What `mailweir doctor` has found, check by check.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

struct Finding {
    enum class Status : std::uint8_t { ok, warning, problem };

    std::string check;
    Status status = Status::ok;
    std::string detail;
    std::string mend;

    [[nodiscard]] std::string_view status_name() const {
        constexpr std::array<std::string_view, 3> names{"ok", "warning", "problem"};
        return names.at(static_cast<std::size_t>(status));
    }
};

class Findings {
public:
    // Begins a check, which passes with these words unless something is found before the next begins.
    void check(std::string name, std::string if_well) { list_.push_back({std::move(name), {}, std::move(if_well)}); }
    void problem(std::string detail, std::string mend) { add(Finding::Status::problem, detail, mend); }
    void warning(std::string detail, std::string mend) { add(Finding::Status::warning, detail, mend); }

    [[nodiscard]] const std::vector<Finding>& list() const { return list_; }

private:
    void add(Finding::Status status, std::string& detail, std::string& mend) {
        // Several services often share the setting that is at fault.
        if (std::ranges::count(list_, detail, &Finding::detail) > 0) return;
        Finding found{list_.back().check, status, std::move(detail), std::move(mend)};
        if (list_.back().status == Finding::Status::ok) list_.pop_back();
        list_.push_back(std::move(found));
    }

    std::vector<Finding> list_;
};

}  // namespace mailweir
