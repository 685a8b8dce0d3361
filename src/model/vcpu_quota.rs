//! EC2's limits on the vCPUs that an account runs in a region. There is one for each class of instance and way of buying.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VcpuQuota {
    pub limit: i64,
    /// By instances that are not the cluster's, as far as the snapshot tells of them.
    pub used_elsewhere: i64,
}

/// The name of each class, and its codes in Service Quotas for on-demand and for spot.
const CLASSES: [(&str, [&str; 2]); 11] = [
    ("Standard", ["L-1216C47A", "L-34B43A08"]),
    ("G and VT", ["L-DB2E81BA", "L-3819A6DF"]),
    ("P", ["L-417A185B", "L-7212CCBC"]),
    ("P5", ["L-417A185B", "L-C4BD4855"]),
    ("F", ["L-74FC7D96", "L-88CF9481"]),
    ("X", ["L-7295265B", "L-E3A00192"]),
    ("Inf", ["L-1945791B", "L-B5D1601B"]),
    ("Trn", ["L-2C3B7624", "L-6B0D517C"]),
    ("DL", ["L-6E869C2A", "L-85EED4F7"]),
    ("HPC", ["L-F7808C92", ""]),
    ("High Memory", ["L-43DA4232", ""]),
];

impl VcpuQuota {
    /// The code of the quota that an instance counts against.
    pub fn code_for(instance_type: &str, is_spot: bool) -> Option<&'static str> {
        let letters = instance_type.split(|it: char| !it.is_ascii_lowercase()).next()?;
        let class = match letters {
            "a" | "c" | "d" | "h" | "i" | "im" | "is" | "m" | "r" | "t" | "z" => "Standard",
            "g" | "gr" | "vt" => "G and VT",
            "p" if instance_type >= "p5" => "P5",
            "u" => "High Memory",
            other => other,
        };
        let (_, codes) = CLASSES.iter().find(|(name, _)| name.eq_ignore_ascii_case(class))?;
        Some(codes[usize::from(is_spot)]).filter(|code| !code.is_empty())
    }

    /// Such as "on-demand G and VT instances". `None` for a code that is no vCPU quota's.
    pub fn describe(code: &str) -> Option<String> {
        let (name, codes) = CLASSES.iter().find(|(_, codes)| !code.is_empty() && codes.contains(&code))?;
        Some(format!("{} {name} instances", if codes[0] == code { "on-demand" } else { "spot" }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_counts_against_its_class_and_not_its_first_letter() {
        let told = |name, is_spot| VcpuQuota::code_for(name, is_spot).and_then(VcpuQuota::describe).unwrap_or_default();
        for (name, is_spot, class) in [
            ("m7i-flex.large", false, "on-demand Standard instances"),
            ("is4gen.large", true, "spot Standard instances"),
            ("inf2.xlarge", false, "on-demand Inf instances"),
            ("trn1.2xlarge", true, "spot Trn instances"),
            ("vt1.3xlarge", false, "on-demand G and VT instances"),
            ("p5.48xlarge", false, "on-demand P instances"),
            ("p5.48xlarge", true, "spot P5 instances"),
            ("p4d.24xlarge", true, "spot P instances"),
            ("u-6tb1.56xlarge", false, "on-demand High Memory instances"),
            ("hpc7g.4xlarge", true, ""),
            ("mac2.metal", false, ""),
        ] {
            assert_eq!(told(name, is_spot), class, "{name}");
        }
    }
}
