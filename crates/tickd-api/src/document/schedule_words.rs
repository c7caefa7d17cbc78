//! A schedule in plain words.

use tickd_schedule::{Cron, Language};

use super::{CalendarUse, Rule, Schedule};

impl Schedule {
    /// The rule with its zone and calendar. Jitter and bounds are left out.
    #[doc(hidden)]
    pub fn in_words(&self, language: Language) -> String {
        let rule = self.rule_in_words(language);
        let Some(CalendarUse { name, .. }) = &self.calendar else { return rule };
        language.pick(format!("{rule}, by the calendar {name}"), format!("{rule}，按日历 {name}"))
    }

    fn rule_in_words(&self, language: Language) -> String {
        match &self.rule {
            Rule::Cron(text) => {
                let cron = Cron::parse(text, self.dialect.map(Into::into));
                let words = cron.map_or_else(|_| text.clone(), |cron| cron.in_words(language));
                format!("{words} ({})", self.timezone)
            }
            Rule::Every(gap) => language.pick(format!("Every {gap}"), format!("每 {gap}")),
            Rule::Delay(gap) => language
                .pick(format!("{gap} after the last run ends"), format!("上次运行结束 {gap} 后")),
            Rule::At(at) => language.pick(format!("Once, at {at}"), format!("仅一次：{at}")),
        }
    }
}
