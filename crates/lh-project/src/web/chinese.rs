//! The keys' headings and help in Chinese. A key that is missing here is shown in English, and fails a test.

use lh_core::agent::Role;
use lh_core::narration::Worded;

pub(super) fn heading(english: &str) -> Option<&'static str> {
    Some(match english {
        "Evidence" => "证据",
        "Limits" => "限额",
        "Agents" => "智能体",
        "Tools" => "工具",
        "Isolation" => "隔离",
        "People" => "人工参与",
        "Files" => "文件",
        "One role" => "单个角色",
        _ => return None,
    })
}

pub(super) fn help(key: &str) -> Option<String> {
    match key.split('.').collect::<Vec<_>>()[..] {
        ["roles", who, setting] => of_role(who, setting),
        ["timeouts", who] => of_role(who, "timeout"),
        _ => of_run(key).map(str::to_owned),
    }
}

fn of_role(who: &str, setting: &str) -> Option<String> {
    let who = match who {
        "executor" => "所有执行者".to_owned(),
        "auditor" => "所有审计者".to_owned(),
        _ => Role::all().find(|role| role.as_str() == who)?.text().zh().to_owned(),
    };
    let setting = match setting {
        "agent" => "后端",
        "model" => "模型",
        "reasoning_effort" => "推理强度",
        "fallback" => "替补",
        "escalate" => "接手者",
        "timeout" => "时限",
        _ => return None,
    };
    Some(format!("{who}的{setting}"))
}

fn of_run(key: &str) -> Option<&'static str> {
    Some(match key {
        "check" => "必须以 0 退出、运行才算完成的 shell 命令，或带类型的检查",
        "protect" => "任何智能体都不得修改、删除或新增的文件",
        "guard" => "项目中已通过的测试须继续通过，新增的测试也须通过",
        "contract_review" => "开工前审计者何时审查需求：first（一步即可完成时除外）、always 或 never",
        "second_auditor" => "另一位审计者，运行完成前须得到它的同意",
        "spec" => "开工前先写出规格、设计说明和待办清单",
        "quick" => "把目标当作唯一的需求和步骤，除非失败，否则不经管理者",
        "plan" => "一份 Markdown 清单，其中未完成的条目就是需求及其步骤",
        "minimize" => "一条 shell 命令，其输出的最后一个数是要降低的分数。使它升高的步骤会被回滚",
        "maximize" => "一条 shell 命令，其输出的最后一个数是要提高的分数。使它降低的步骤会被回滚",
        "target" => "分数必须达到的值。不设置则只要还有改进就继续",
        "rubric" => "由审计者打分的各项标准，每项有一个门槛",
        "max_rounds" => "整个运行中执行者的步数",
        "max_cost" => "整个运行的费用（美元）",
        "max_tokens" => "整个运行的输入和输出 token 数",
        "max_time" => "整个运行的时间，不含等人的时间",
        "parallel" => "最多几个执行者同时工作，各在自己的副本中做互不依赖的步骤",
        "stall_rounds" => "连续多少轮没有经验证的进展就停下",
        "repair_attempts" => "一轮之内，未通过的检查直接交回执行者的次数",
        "check_timeout" => "尚未通过过的检查可用的时间",
        "silence_timeout" => "没有工具在运行时，智能体可以沉默多久",
        "first_output_timeout" => "智能体最迟多久须有第一次输出",
        "stop_grace" => "从要求进程结束到强行终止的间隔",
        "prices" => "每百万 token 的价格（美元），按模型或后端列出",
        "agent" => "后端。不设置则用第一个已安装或已有密钥的",
        "model" => "模型。不设置则用后端自己的默认模型",
        "reasoning_effort" => "推理强度，按后端自己的叫法填写",
        "fallback" => "遇到用量限制或拒答时由谁替补",
        "escalate" => "连续几轮没有进展时由谁接手",
        "agent_command" => "command 和 acp 后端所用的程序，不经 shell 运行",
        "base_url" => "模型服务的地址",
        "header" => "发给模型服务的附加请求头。只有写成 ${VARIABLE} 的值才会保存",
        "prompt_language" => "提示词和回复的语言：en 或 zh",
        "env" => "智能体在哪里运行，始终是 local",
        "display" => "桌面步骤所用的屏幕：auto（有则用你的）、virtual（私有屏幕）或 none",
        "claude_mcp_config" => "Claude Code 的 MCP 服务器，用它自己的 JSON 格式",
        "codex_mcp_config" => "Codex 的 MCP 服务器，用它自己的 TOML 格式",
        "mcp_add_dirs" => "另外告知智能体的文件夹，执行者可以写入",
        "mcp" => "任何后端都可用的 MCP 服务器，按名称列出",
        "sandbox" => "智能体可以写入哪里：workspace 或 none。不设置则只有桌面执行者不受限",
        "allow_write" => "另外允许智能体写入的文件夹",
        "keep_services" => "让执行者留下的所有进程继续运行",
        "worktree" => "在运行自己的副本中工作，不动你的文件",
        "setup" => "用来准备每个新副本的 shell 命令，例如 npm ci",
        "isolation" => "尝试的最强隔离机制：full（命名空间）、rules（Landlock、Seatbelt）或 none",
        "overlay" => "给只读角色和检查一个用完即弃的覆盖层，而不是副本",
        "checkout" => "没有覆盖层时给它们一份私有副本，而不是事后撤销其写入",
        "approve_irreversible" => "在会发送、付款或发布的步骤之前先询问",
        "approve_contract" => "按第一份需求开工之前先询问",
        "approve_steps" => "每一步之前都先询问",
        "approve_completion" => "运行完成之前先询问",
        "assume" => "没有人回答管理者的问题时，按它的假设继续",
        "assume_after" => "这样的问题在终端或工作台等你多久",
        "notify" => "一条 shell 命令，每逢请求、等待和结束时从标准输入收到 JSON",
        "workspace" => "项目的文件夹",
        "runs_root" => "存放各次运行的文件夹",
        "git_branch" => "把每个检查点作为一次提交发布到这个新分支",
        "guard_exclude_paths" => "工作区中不纳入检查点的路径，视同构建产物",
        "log_dir" => "在此文件夹保留一份 report.json",
        "harness_dir" => "在此文件夹保留一份需求和各台账",
        _ => return None,
    })
}
