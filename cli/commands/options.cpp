#include "cli/commands/options.hpp"

namespace mailweir {

CLI::Option* add_argument(CLI::App& command, const Argument& argument,
                          const std::function<void(const ArgumentValues&)>& store) {
    std::string spelling = argument.spelling.empty() ? "--" + argument.name : argument.spelling;
    std::ranges::replace(spelling, '_', '-');
    const auto take = [argument, spelling, store](const ArgumentValues& values) {
        std::string lead = "it ";
        try {
            if (values.empty()) throw BadValue("is empty");
            argument.check(values);
            lead.clear();
            store(values);
        } catch (const BadValue& error) {
            throw CLI::ValidationError(spelling.substr(spelling.find(',') + 1), lead + error.what());
        }
    };
    // A flag takes no value, since "--known=false" must not be passed over.
    if (argument.form == Argument::Form::flag)
        return command.add_flag_callback(spelling, [take] { take({"true"}); }, argument.help)->disable_flag_override();

    const auto take_one = [take](const std::string& value) { take({value}); };
    CLI::Option* option = argument.may_repeat
                              ? command.add_option_function<ArgumentValues>(spelling, take, argument.help)
                              : command.add_option_function<std::string>(spelling, take_one, argument.help);
    // An optional list takes one value each time, or it would take the positional arguments that follow it.
    if (argument.may_repeat && !argument.is_required && !option->get_positional()) option->allow_extra_args(false);
    if (argument.usual != 0) option->default_str(std::to_string(argument.usual));
    return option->type_name(argument.placeholder)->required(argument.is_required);
}

}  // namespace mailweir
